# Two replicas and a ZooKeeper. From the top of the repository:
#   CLICKHOUSE_PASSWORD=... CLUSTER_SECRET=... docker compose -f docker/replicated/compose.yaml up
# They answer on ports 8123 and 8124. In production, run three ZooKeepers, and each replica on a machine of its own.
x-replica: &replica
  build:
    context: ../..
    dockerfile: docker/Dockerfile
  depends_on: [zookeeper]

x-environment: &environment
  CLICKHOUSE_USER: app
  CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?Set a password}
  CLUSTER_SECRET: ${CLUSTER_SECRET:?Set a secret for the servers}

services:
  zookeeper:
    image: zookeeper:3.9
    environment:
      ZOO_AUTOPURGE_PURGEINTERVAL: 1
    volumes:
      - zookeeper-data:/data
      - zookeeper-log:/datalog

  db1:
    <<: *replica
    hostname: db1
    environment:
      <<: *environment
      REPLICA: db1
    ports:
      - 127.0.0.1:8123:8123
    volumes:
      - db1:/var/lib/clickhouse
      - ./cluster.xml:/etc/clickhouse-server/config.d/cluster.xml:ro

  db2:
    <<: *replica
    hostname: db2
    environment:
      <<: *environment
      REPLICA: db2
    ports:
      - 127.0.0.1:8124:8123
    volumes:
      - db2:/var/lib/clickhouse
      - ./cluster.xml:/etc/clickhouse-server/config.d/cluster.xml:ro

volumes:
  zookeeper-data:
  zookeeper-log:
  db1:
  db2:
