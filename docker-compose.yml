# klaxon and its servers on one machine; see docs/deploy.md.
#
#   docker compose up -d                  waits for your shippers
#   docker compose --profile demo up -d   also plays a demo fleet
name: klaxon

x-klaxon: &klaxon
  build: { context: ., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,EXTERNAL://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,EXTERNAL://${KAFKA_IP:-127.0.0.1}:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,EXTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 72
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["${KAFKA_IP:-127.0.0.1}:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *patience
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  topic:
    image: apache/kafka:4.1.1
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: --bootstrap-server kafka:19092 --create --if-not-exists --topic apiserver-logs --partitions 8
    depends_on:
      kafka: { condition: service_healthy }

  clickhouse:
    image: clickhouse/clickhouse-server:26.3.17.110
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: klaxon
      CLICKHOUSE_PASSWORD: ${STACK_PASSWORD:-klaxon}
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:8123:8123"]
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./deploy/compose/grafana-user.xml:/etc/clickhouse-server/users.d/grafana-user.xml:ro
    ulimits:
      nofile: 262144
    healthcheck:
      <<: *patience
      # By its name, since the server that sets up a new volume listens on loopback only.
      test: [CMD, wget, -q, -O, /dev/null, "http://clickhouse:8123/ping"]

  nats:
    image: nats:2.12.6-alpine
    restart: unless-stopped
    command: --jetstream --store_dir /data --http_port 8222
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats:/data"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  klaxon:
    <<: *klaxon
    command: run
    # Variables, so that `docker compose exec klaxon klaxon doctor` has them too.
    environment:
      KLAXON_KAFKA: kafka:19092
      KLAXON_CLICKHOUSE: clickhouse://klaxon@clickhouse:9000
      KLAXON_CLICKHOUSE_PASSWORD: ${STACK_PASSWORD:-klaxon}
      KLAXON_NATS: nats://nats:4222
      KLAXON_LISTEN: 0.0.0.0:8470
      KLAXON_CONSOLE_URL: http://localhost:8470
      KLAXON_CONSOLE_PASSWORD: ${STACK_PASSWORD:-klaxon}
    ports: ["127.0.0.1:8470:8470"]
    stop_grace_period: 40s
    depends_on:
      topic: { condition: service_completed_successfully }
      clickhouse: { condition: service_healthy }
      nats: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8470/readyz"]

  demo:
    <<: *klaxon
    profiles: [demo]
    command: demo --kafka kafka:19092
    depends_on:
      topic: { condition: service_completed_successfully }

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_SECURITY_ADMIN_PASSWORD: ${STACK_PASSWORD:-klaxon}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/fleet.json
      CLICKHOUSE_PASSWORD: ${STACK_PASSWORD:-klaxon}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
    depends_on:
      clickhouse: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  clickhouse:
  nats:
  grafana:
