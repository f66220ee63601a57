# yaml-language-server: $schema=../docs/plan.schema.json
# Takes GitLab 17 to 18.11 through its required stops, and lets background migrations finish at each.
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: gitlab
spec:
  windows:
    - { days: [sat, sun], from: 2am, to: 8am, timeZone: America/Chicago, minRemaining: 1h }
  steps:
    - name: gitlab
      health:
        timeout: 12h # Migrations of a large instance take hours.
        checks:
          - timeout: 5m
            command: # Needs --allow-commands.
              - kubectl
              - --namespace=gitlab
              - exec
              - deploy/gitlab-toolbox
              - --
              - gitlab-rails
              - runner
              - exit Gitlab::Database::BackgroundMigration::BatchedMigration.queued.none?
      release:
        name: gitlab
        namespace: gitlab
        repository: https://charts.gitlab.io
        chart: gitlab
        version: '9.11.*' # A chart version.
        stopsBy: app # GitLab names its stops by its own version. Those that are behind are passed over.
        path: ['17.3.*', '17.5.*', '17.8.*', '17.11.*', '18.2.*', '18.5.*', '18.8.*', '18.11.*']
        timeout: 1h
        valuesFrom:
          - { kind: Secret, name: gitlab-values, optional: true }
