# Temporal on PostgreSQL, with its web UI at http://127.0.0.1:8080:
#
#     docker compose up --detach --wait
#     export TEMPORAL_ADDRESS=127.0.0.1:7233
#
# Temporal has no authentication here, and whoever reaches it can start upgrades: keep the ports on loopback.
name: tidegate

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

volumes:
  postgres:
