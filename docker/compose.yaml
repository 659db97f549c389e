# Stoa beside an application. From the top of the repository:
#   CLICKHOUSE_PASSWORD=... docker compose -f docker/compose.yaml up
services:
  stoa:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      CLICKHOUSE_DB: app
      CLICKHOUSE_USER: app
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?Set a password}
    ports:
      - 127.0.0.1:8123:8123
    volumes:
      - data:/var/lib/clickhouse
      - ./example/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro

  app:
    image: node:26-slim
    command: node /app/app.mjs
    environment:
      CLICKHOUSE_URL: http://stoa:8123
      CLICKHOUSE_USER: app
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD}
    volumes:
      - ./example:/app:ro
    depends_on:
      stoa:
        condition: service_healthy

volumes:
  data:
