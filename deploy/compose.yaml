# Three NATS servers, two nodes that serve the API and schedule, and two executors.
#   cd deploy && (umask 077; ./secrets.sh > .env) && docker compose up --build
name: belfry

x-nats: &nats
  image: nats:2.15.3-alpine
  command: [nats-server, -c, /etc/belfry/nats.conf]
  restart: unless-stopped
  stop_signal: SIGUSR2
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 2s
    start_period: 1m

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_STORE: /data
  NATS_ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?write .env with secrets.sh}
  NATS_BELFRY_PASSWORD: ${NATS_BELFRY_PASSWORD:?write .env with secrets.sh}
  NATS_USER_1_PASSWORD: ${NATS_USER_1_PASSWORD:?write .env with secrets.sh}

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  # Covers --stop-grace, and the end of the jobs that outlast it.
  stop_grace_period: 1m
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  environment:
    BELFRY_NATS_URL: >-
      nats://belfry:${NATS_BELFRY_PASSWORD}@nats-1:4222,
      nats://belfry:${NATS_BELFRY_PASSWORD}@nats-2:4222,
      nats://belfry:${NATS_BELFRY_PASSWORD}@nats-3:4222
    BELFRY_ADMIN_TOKEN: ${BELFRY_ADMIN_TOKEN:?write .env with secrets.sh}
    BELFRY_SECRET_KEY: ${BELFRY_SECRET_KEY:?write .env with secrets.sh}

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1}
    volumes: ["./nats:/etc/belfry:ro", "nats-1:/data"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2}
    volumes: ["./nats:/etc/belfry:ro", "nats-2:/data"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3}
    volumes: ["./nats:/etc/belfry:ro", "nats-3:/data"]

  api-1:
    <<: *node
    command: [serve, --node-name=api-1, "--roles=api,scheduler"]
    ports: ["127.0.0.1:9000:9000"]
  api-2:
    <<: *node
    command: [serve, --node-name=api-2, "--roles=api,scheduler"]
    ports: ["127.0.0.1:9001:9000"]

  # Docker's default profile forbids namespaces, so jobs get the weaker Landlock
  # sandbox. The first lines of an executor's log say which one it has.
  executor-1:
    <<: *node
    command: [serve, --node-name=executor-1, --roles=executor]
    volumes: ["executor-1:/var/lib/belfry"]
  executor-2:
    <<: *node
    command: [serve, --node-name=executor-2, --roles=executor]
    volumes: ["executor-2:/var/lib/belfry"]

volumes: {nats-1: {}, nats-2: {}, nats-3: {}, executor-1: {}, executor-2: {}}
