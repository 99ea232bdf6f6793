# echo "COSPACE_API_KEY=$(openssl rand -hex 24)" > .env
# docker compose up --build --scale worker=2
name: cospace

x-redis-password: &redis-password
  COSPACE_REDIS_PASSWORD: ${COSPACE_REDIS_PASSWORD:-${COSPACE_API_KEY}}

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
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *cospace
    command: [cospace, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    environment:
      <<: *redis-password
      COSPACE_REDIS_URL: redis://redis:6379
      COSPACE_API_KEY: ${COSPACE_API_KEY:?set it in .env to the output of openssl rand -hex 24}
    ports:
      - ${COSPACE_HOST:-127.0.0.1}:${COSPACE_PORT:-8000}:8000

  worker:
    <<: *cospace
    command: [cospace, worker]
    environment:
      <<: *redis-password
      COSPACE_REDIS_URL: redis://redis:6379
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
  redis:
