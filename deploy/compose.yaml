# One machine, behind a TLS proxy of your own. docs/deployment.md has the steps.
name: dialpay

x-dialpay: &dialpay
  build: ..
  # The owner of ./data, so that the settings file can stay private.
  user: ${OWNER:?}
  volumes: ["./data:/data"]
  working_dir: /data
  environment:
    DIALPAY_DATABASE_URL: postgresql://dialpay:${POSTGRES_PASSWORD:?}@postgres/dialpay
    DIALPAY_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis
    # A proxy on the host arrives from the network's gateway.
    DIALPAY_HTTP__TRUSTED_PROXIES: '["172.30.84.1"]'
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  restart: unless-stopped
  # Long enough for calls to providers to finish. One that is cut short becomes unknown.
  stop_grace_period: 60s
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp]

services:
  web:
    <<: *dialpay
    command: [serve, --no-workers]
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *dialpay
    command: [serve, --no-web]
    ports: ["127.0.0.1:8081:8080"]

  postgres:
    image: postgres:18
    # As benchmarked. docs/performance.md says when to raise them.
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=2GB]
    environment:
      POSTGRES_USER: dialpay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256mb
    healthcheck:
      # By TCP, because the server that runs during first set-up answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dialpay]
      interval: 2s
      retries: 60
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    restart: unless-stopped

volumes:
  postgres:

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.84.0/24, gateway: 172.30.84.1 }]
