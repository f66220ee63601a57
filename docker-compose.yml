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
    search-attribute: { condition: service_completed_successfully }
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

  temporal:
    image: &temporal-image temporalio/auto-setup:1.29.1
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-temporal}
      # A finished run is its own audit trail, and the default keeps it for one day.
      DEFAULT_NAMESPACE_RETENTION: 87600h
      SKIP_ADD_CUSTOM_SEARCH_ATTRIBUTES: 'true'
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, temporal, operator, search-attribute, list, --namespace, default, --address, 'temporal:7233']
      interval: 10s
      start_period: 2m

  # Runs once, so that plans can be filtered by phase in the web UI.
  search-attribute:
    image: *temporal-image
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [temporal, operator, search-attribute, create]
    command: [--namespace, default, --name, TidegatePhase, --type, Keyword]

  ui:
    image: temporalio/ui:2.48.1
    restart: unless-stopped
    depends_on:
      search-attribute: { condition: service_completed_successfully }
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
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      KUBECONFIG: /etc/tidegate/kubeconfig
    volumes:
      - worker:/var/lib/tidegate
      - type: bind
        source: ${TIDEGATE_KUBECONFIG:-./kubeconfig}
        target: /etc/tidegate/kubeconfig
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
    # Those with no value are passed on from the shell or from .env. At least one secret must be set.
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      SLACK_SIGNING_SECRET:
      SLACK_APP_TOKEN:
      MATTERMOST_TOKEN:
      MATTERMOST_BUTTON_KEY:
      TIDEGATE_CHAT_KEYS:
      TIDEGATE_CHAT_OPERATORS:
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      test:
        [CMD, node, --eval, "fetch('http://127.0.0.1:3000/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
      interval: 10s
      start_period: 1m

volumes:
  postgres:
  worker:
