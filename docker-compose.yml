# A simulated plant, live: `docker compose up`, then open http://127.0.0.1:6066/ and sign in with the token below.
name: forewarn

x-forewarn: &forewarn
  build: .
  environment:
    FOREWARN_BROKER: kafka:19092
    FOREWARN_WEB_TOKEN: ${FOREWARN_WEB_TOKEN:-only-a-simulated-plant}
  depends_on:
    kafka:
      condition: service_healthy

x-worker: &worker
  <<: *forewarn
  # Inside the container it listens everywhere; the host publishes it on loopback only.
  command: [forewarn, worker, --model, models/plant.fw, --web-host, 0.0.0.0]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 10s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      start_period: 60s

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]

  # A month of the plant in a little over an hour. `docker compose down -v` starts afresh.
  simulator:
    <<: *forewarn
    command:
      - sh
      - -c
      - forewarn simulate --seed 1 -o alarms.csv --readings readings.csv && forewarn publish alarms.csv readings.csv --speed 600

volumes:
  kafka:
