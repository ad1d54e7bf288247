# Two nodes on PostgreSQL behind nginx, at http://127.0.0.1:7420. See docs/operations.md.
x-node: &node
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    # This database offers no TLS, and is reachable only inside Compose's own network.
    TOOLCRIB_STORE: postgres://toolcrib@postgres/toolcrib?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    TOOLCRIB_ADMIN_TOKEN: ${TOOLCRIB_ADMIN_TOKEN:?}
    AGENT_TOKEN: ${AGENT_TOKEN:?}
  volumes:
    - ./deploy:/config:ro
  depends_on:
    postgres: { condition: service_healthy }

services:
  node1: *node
  node2: *node

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolcrib
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=toolcrib]
      interval: 2s
      retries: 30

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports:
      - 127.0.0.1:7420:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    # nginx looks its nodes up once, and one that is built anew can get another address.
    depends_on:
      node1: { condition: service_healthy, restart: true }
      node2: { condition: service_healthy, restart: true }

volumes:
  postgres:
