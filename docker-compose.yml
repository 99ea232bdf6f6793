# echo "COSPACE_API_KEY=$(openssl rand -hex 24)" > .env
# docker compose up --build --scale worker=2
name: cospace

x-redis-password: &redis-password
  COSPACE_REDIS_PASSWORD: ${COSPACE_REDIS_PASSWORD:-${COSPACE_API_KEY}}

x-environment: &environment
  <<: *redis-password
  COSPACE_REDIS_URL: redis://redis:6379
  COSPACE_BLOB_URL: ${COSPACE_BLOB_URL:-/arrays}
  # In .env these two say where the API is published. Inside its container they stay the same.
  COSPACE_HOST: 0.0.0.0
  COSPACE_PORT: "8000"

x-cospace: &cospace
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  # Any other COSPACE_ setting goes in this file.
  env_file:
    - path: .env
      required: false
  # For transforms, mount the shards here too, and name them in COSPACE_TRANSFORM_ROOTS.
  volumes:
    - arrays:/arrays
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *cospace
    command: [cospace, serve, --workers, "0"]
    environment:
      <<: *environment
      COSPACE_API_KEY: ${COSPACE_API_KEY:?set it in .env to the output of openssl rand -hex 24}
    ports:
      - ${COSPACE_HOST:-127.0.0.1}:${COSPACE_PORT:-8000}:8000

  worker:
    <<: *cospace
    command: [cospace, worker]
    environment:
      <<: *environment
      # One job for each container, so that --scale says how many run. They share the cores.
      COSPACE_WORKERS: ${COSPACE_WORKERS:-1}
    # The image's check is for the API. Its /readyz tells whether workers are up.
    healthcheck:
      disable: true

  redis:
    image: redis:8.2.2-alpine
    restart: unless-stopped
    environment: *redis-password
    command:
      - sh
      - -c
      - >-
        exec docker-entrypoint.sh redis-server --requirepass "$$COSPACE_REDIS_PASSWORD"
        --appendonly yes --appendfsync everysec --auto-aof-rewrite-min-size 2gb --save ""
        --rdbcompression no --maxmemory-policy noeviction
    volumes:
      - redis:/data
    healthcheck:
      test: REDISCLI_AUTH="$$COSPACE_REDIS_PASSWORD" redis-cli ping | grep -q PONG
      interval: 2s
      retries: 150

volumes:
  arrays:
  redis:
