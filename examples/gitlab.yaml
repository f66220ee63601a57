# yaml-language-server: $schema=../docs/plan.schema.json
# Takes GitLab 17 to 18.11 through its required stops, and lets background migrations finish at each.
# The worker needs --allow-commands and kubectl. https://docs.gitlab.com/update/upgrade_paths/
apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: gitlab
spec:
  windows:
    - { days: [sat, sun], from: 2am, to: 8am, timeZone: America/Chicago, minRemaining: 3h }
  health:
    timeout: 12h # Migrations of a large instance take hours.
    checks:
      - timeout: 5m
        command:
          - kubectl
          - --namespace=gitlab
          - exec
          - deploy/gitlab-toolbox
          - --
          - gitlab-rails
          - runner
          # 3 is finished and 6 is finalized. https://docs.gitlab.com/update/background_migrations/
          - 'exit Gitlab::Database::BackgroundMigration::BatchedMigration.where.not(status: [3, 6]).none?'
  steps:
    - name: gitlab-17
      before: &backup # Goes to the toolbox's object storage. It leaves out the Rails secrets: keep a copy of those.
        command: [kubectl, --namespace=gitlab, exec, deploy/gitlab-toolbox, --, backup-utility]
        timeout: 2h
      release: &gitlab
        name: gitlab
        namespace: gitlab
        repository: https://charts.gitlab.io
        chart: gitlab
        version: '8.11.*' # A chart version.
        stopsBy: app # GitLab names its stops by its own version. Those that are behind are passed over.
        path: ['17.1.*', '17.3.*', '17.5.*', '17.8.*', '17.11.*'] # Only large instances need 17.1.
        timeout: 1h
        valuesFrom:
          - { kind: Secret, name: gitlab-values, optional: true }
    # Before you approve, see https://docs.gitlab.com/charts/releases/9_0/
    # - Upgrade PostgreSQL to 16. The bundled one needs a dump and a restore around the hop to chart 9.2, so take
    #   that hop by hand: https://docs.gitlab.com/charts/installation/database_upgrade/
    # - Create the extension amcheck, for chart 9.4.
    # - If the release sets certmanager.install, end this step at 9.2 and rename it to installCertmanager: 9.3 refuses it.
    - name: gitlab-18
      approval: once
      before:
        - command:
            - kubectl
            - --namespace=gitlab
            - exec
            - deploy/gitlab-toolbox
            - --
            - gitlab-rails
            - runner
            - abort 'GitLab 18 needs PostgreSQL 16' if ApplicationRecord.database.version.to_i < 16
        - *backup
      release:
        <<: *gitlab
        version: '9.11.*'
        path: ['18.2.*', '18.5.*', '18.8.*', '18.11.*']
        recreate: [Deployment/gitlab-prometheus-server] # Chart 9 changes its selector, which is immutable.
