# Temporal on PostgreSQL, with its web UI at http://127.0.0.1:8080:
#
#     docker compose up --detach --wait
#     export TEMPORAL_ADDRESS=127.0.0.1:7233
#
# With the worker, and with chatops (see docs/deploying.md):
#
#     TIDEGATE_KUBECONFIG=/path/to/kubeconfig docker compose --profile worker --profile chatops up --detach --wait
#
# Temporal has no authentication here, and whoever reaches it can start upgrades: keep the ports on loopback.
name: tidegate

x-tidegate: &tidegate
  build: .
  restart: unless-stopped
  depends_on:
    namespace: { condition: service_completed_successfully }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 30

  # Creates Temporal's two databases, or brings their schemas up to date.
  schema:
    image: &admin-tools temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    entrypoint: [sh, -euc]
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $${pair%:*}"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
        done

  # The server that the tests run. An existing database must pass through each minor: see docs/operating.md.
  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-temporal}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: dynamic, target: /etc/temporal/dynamic.yaml }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      start_period: 2m

  # The long retention keeps a finished run, which is its own audit trail. The attribute filters plans in the web UI.
  namespace:
    image: *admin-tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -euc]
    command:
      - |
        for try in $$(seq 60); do
          temporal operator namespace describe --namespace default > /dev/null 2>&1 ||
            temporal operator namespace create --namespace default --retention 87600h || true
          temporal operator search-attribute create --namespace default --name TidegatePhase --type Keyword && exit
          sleep 2
        done
        exit 1

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports:
      - 127.0.0.1:8080:8080

  # Behind a profile, so that a cluster's credentials are handed over only on purpose.
  worker:
    <<: *tidegate
    profiles: [worker]
    command: [worker, --output=json, '--listen=0.0.0.0:9464']
    # Its records of helm processes belong to a host name.
    hostname: tidegate-worker
    # A running helm is waited for.
    stop_grace_period: 31m
    # For any other variable, such as more of TIDEGATE_NOTIFY_* and TIDEGATE_CALENDAR_*.
    env_file:
      - { path: .env, required: false }
    # Those with no value are passed on from the shell or from .env. One that names a file gets the path of its mount.
    environment:
      - TEMPORAL_ADDRESS=temporal:7233
      - KUBECONFIG=/etc/tidegate/kubeconfig
      - TIDEGATE_NOTIFY_SLACK
      - TIDEGATE_NOTIFY_MATTERMOST
      - TIDEGATE_NOTIFY_WEBHOOK
      - TIDEGATE_POLICY${TIDEGATE_POLICY:+=/etc/tidegate/policy.yaml}
      - TIDEGATE_ENCRYPTION_KEYS
      - TIDEGATE_ENCRYPTION_KEYS_FILE${TIDEGATE_ENCRYPTION_KEYS_FILE:+=/etc/tidegate/keys}
    volumes:
      - worker:/var/lib/tidegate
      - type: bind
        source: ${TIDEGATE_KUBECONFIG:-./kubeconfig}
        target: /etc/tidegate/kubeconfig
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${TIDEGATE_POLICY:-/dev/null}
        target: /etc/tidegate/policy.yaml
        read_only: true
        bind: { create_host_path: false }
      - &keys
        type: bind
        source: ${TIDEGATE_ENCRYPTION_KEYS_FILE:-/dev/null}
        target: /etc/tidegate/keys
        read_only: true
        bind: { create_host_path: false }
    ports:
      - 127.0.0.1:9464:9464
    healthcheck:
      test:
        [CMD, node, --eval, "fetch('http://127.0.0.1:9464/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
      interval: 10s
      start_period: 1m

  chatops:
    <<: *tidegate
    profiles: [chatops]
    command: [chatops, --output=json, '--listen=0.0.0.0:3000']
    # At least one secret must be set.
    environment:
      - TEMPORAL_ADDRESS=temporal:7233
      - SLACK_SIGNING_SECRET
      - SLACK_APP_TOKEN
      - MATTERMOST_TOKEN
      - MATTERMOST_BUTTON_KEY
      - TIDEGATE_CHAT_KEYS
      - TIDEGATE_CHAT_OPERATORS
      - TIDEGATE_SLASH_COMMAND
      - TIDEGATE_CHAT_CONFIG${TIDEGATE_CHAT_CONFIG:+=/etc/tidegate/chat.yaml}
      - TIDEGATE_ENCRYPTION_KEYS
      - TIDEGATE_ENCRYPTION_KEYS_FILE${TIDEGATE_ENCRYPTION_KEYS_FILE:+=/etc/tidegate/keys}
    volumes:
      - *keys
      - type: bind
        source: ${TIDEGATE_CHAT_CONFIG:-/dev/null}
        target: /etc/tidegate/chat.yaml
        read_only: true
        bind: { create_host_path: false }
      # For `plansFolder: plans`.
      - type: bind
        source: ${TIDEGATE_CHAT_PLANS:-/dev/null}
        target: /etc/tidegate/plans
        read_only: true
        bind: { create_host_path: false }
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      test:
        [CMD, node, --eval, "fetch('http://127.0.0.1:3000/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
      interval: 10s
      start_period: 1m

configs:
  # The server needs this file, although no setting differs from its default.
  dynamic:
    content: '{}'

volumes:
  postgres:
  worker:
