# One container, with jobs kept in a volume:
#     docker compose up
# PostgreSQL, an API replica and three workers:
#     POSTGRES_PASSWORD=... docker compose --profile cluster up --scale worker=3 api worker

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-access: &access
  MLE_API_KEYS: ${MLE_API_KEYS:-}
  MLE_CORS_ORIGINS: ${MLE_CORS_ORIGINS:-}
  # The port is published on the host's loopback alone. Remove this line if you publish it wider.
  MLE_ALLOW_UNAUTHENTICATED: "true"

x-database: &database
  MLE_DATABASE_URL: postgresql://mle@postgres/mle
  PGPASSWORD: ${POSTGRES_PASSWORD:-}

services:
  mle-service:
    <<: *service
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["jobs:/data"]

  api:
    <<: *service
    profiles: [cluster]
    environment:
      <<: [*access, *database]
      MLE_JOB_PROCESSES: "0"
    ports: ["127.0.0.1:8001:8000"]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *service
    profiles: [cluster]
    command: [worker]
    environment: *database
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: mle
      # There is no default: PostgreSQL refuses to start on an empty password. Compose's own
      # required-variable syntax would also stop a plain `docker compose up`.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mle]
      interval: 5s
      retries: 12

volumes:
  jobs:
  postgres:
