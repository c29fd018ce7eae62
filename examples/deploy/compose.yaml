# app.py passes DATABASE_URL to Bot(database=...). Put a proxy with HTTPS in front of port 8000.
x-bot: &bot
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 130s # Shutdown waits for a running action, which has up to two minutes.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://bot:${POSTGRES_PASSWORD:?set it in .env}@db/bot
    # The proxy reaches the container through Docker's own network. Untrusted, it would pass for
    # the one address of every web visitor.
    FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16
  depends_on:
    db:
      condition: service_healthy

services:
  web:
    <<: *bot
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *bot
    command: ["agent-channels", "worker", "app:bot"]

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "bot"]
      interval: 2s
      retries: 30

volumes:
  data:
