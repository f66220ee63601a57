# yaml-language-server: $schema=../docs/plan.schema.json
# Walks Harbor through the newest patch of each minor, so that no database migration is skipped.
# Each hop has downtime, and replaces a TLS certificate that the chart generated: to keep yours, use certSource: secret.
# With ReadWriteOnce volumes, the release needs updateStrategy.type: Recreate.
# https://github.com/goharbor/harbor-helm/blob/main/docs/Upgrade.md
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: harbor
spec:
  windows:
    - { days: [sat], from: '22:00', to: '04:00', timeZone: Europe/Berlin, minRemaining: 30m }
  health:
    checks:
      - http:
          url: https://harbor.example.com/api/v2.0/health
          expr: body.status == 'healthy'
  steps:
    - name: harbor
      delay: 10m
      # Harbor cannot be rolled back across a migration, so each hop begins with a dump.
      # The worker needs --allow-commands, kubectl, and this directory on a persistent volume.
      before:
        command: [./harbor-dump.sh, /var/backups/harbor, '{{from}}']
      release:
        name: harbor
        namespace: harbor
        repository: https://helm.goharbor.io
        chart: harbor
        version: '1.19.*'
        path: every-minor
        timeout: 20m
