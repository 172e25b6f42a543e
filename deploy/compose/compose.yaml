# Three shards of two nodes, three sentinels and a proxy. See docs/operate/deploying.md.
#   ../make-secrets secrets && docker compose up -d

x-environment: &environment
  PICKET_SENTINELS: &sentinels sentinel0:26379,sentinel1:26379,sentinel2:26379
  PICKET_REQUIREPASS_FILE: /run/secrets/password
  PICKET_CLUSTER_SECRET_FILE: /run/secrets/cluster-secret

x-server-environment: &server-environment
  <<: *environment
  PICKET_HTTP_PASSWORD_FILE: /run/secrets/http-password
  PICKET_ALLOW_DRILLS: ${CLUSTER_ALLOW_DRILLS:-yes}
  # Containers are told service names, and everyone else the published ports.
  PICKET_INTERNAL_NETWORKS: ${CLUSTER_NETWORK:-172.29.63}.128/25
  PICKET_PUBLIC_HOST: ${CLUSTER_ADDRESS:-127.0.0.1}

x-container: &container
  image: ${CLUSTER_IMAGE:-picket}
  secrets: [password, cluster-secret, http-password]
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  # A stopped container's name is not looked up outside, where it could mean a stranger.
  dns: 127.0.0.1

x-server: &server
  <<: *container
  environment: *server-environment
  restart: unless-stopped
  stop_grace_period: 1m

services:
  proxy:
    <<: *server
    command: proxy --announce-host proxy
    # Where it makes the file for redis-cli --rdb.
    environment: {<<: *server-environment, TMPDIR: /data}
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:6379:6379"]

  sentinel0:
    <<: *server
    command: sentinel --announce-host sentinel0 --public-port 26379
    environment: &sentinel-environment
      <<: *server-environment
      PICKET_PEERS: *sentinels
      PICKET_SHARDS: shard0,shard1,shard2
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:26379:26379", "${CLUSTER_ADDRESS:-127.0.0.1}:30579:30579"]
    volumes: [sentinel0:/data]
  sentinel1:
    <<: *server
    command: sentinel --announce-host sentinel1 --public-port 26380
    environment: *sentinel-environment
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:26380:26379"]
    volumes: [sentinel1:/data]
  sentinel2:
    <<: *server
    command: sentinel --announce-host sentinel2 --public-port 26381
    environment: *sentinel-environment
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:26381:26379"]
    volumes: [sentinel2:/data]

  node0:
    <<: *server
    command: node --shard shard0 --announce-host node0 --public-port 7000
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7000:6379"]
    volumes: [node0:/data]
  node1:
    <<: *server
    command: node --shard shard0 --announce-host node1 --public-port 7001
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7001:6379"]
    volumes: [node1:/data]
  node2:
    <<: *server
    command: node --shard shard1 --announce-host node2 --public-port 7002
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7002:6379"]
    volumes: [node2:/data]
  node3:
    <<: *server
    command: node --shard shard1 --announce-host node3 --public-port 7003
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7003:6379"]
    volumes: [node3:/data]
  node4:
    <<: *server
    command: node --shard shard2 --announce-host node4 --public-port 7004
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7004:6379"]
    volumes: [node4:/data]
  node5:
    <<: *server
    command: node --shard shard2 --announce-host node5 --public-port 7005
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:7005:6379"]
    volumes: [node5:/data]

  # docker compose --profile backup up -d
  backup:
    <<: *server
    profiles: [backup]
    command: backup --follow --to /data/archive --keep ${CLUSTER_KEEP:-7d} --http-port 9400
    environment: {<<: *environment, PICKET_HTTP_PORT: "9400"}
    volumes: [backup:/data]

  # docker compose run --rm admin status
  admin: &tool
    <<: *container
    profiles: [tools]
    environment: *environment
    command: status
    healthcheck: {disable: true}
  # docker compose run --rm drill
  drill:
    <<: *tool
    entrypoint: [picket, drill, --sentinels, *sentinels]
    command: [switchover, kill, pause, replica-loss, sentinel-loss]

  # docker compose --profile monitoring up -d
  prometheus:
    image: ${CLUSTER_PROMETHEUS_IMAGE:-prom/prometheus:v2.53.0}
    profiles: [monitoring]
    restart: unless-stopped
    dns: 127.0.0.1
    ports: ["127.0.0.1:${CLUSTER_PROMETHEUS_PORT:-9090}:9090"]
    secrets: [http-password]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

volumes:
  sentinel0:
  sentinel1:
  sentinel2:
  node0:
  node1:
  node2:
  node3:
  node4:
  node5:
  backup:
  prometheus:

networks:
  default:
    ipam:
      config:
        # Clients outside arrive from the gateway, which is not in the containers' range.
        - subnet: ${CLUSTER_NETWORK:-172.29.63}.0/24
          gateway: ${CLUSTER_NETWORK:-172.29.63}.1
          ip_range: ${CLUSTER_NETWORK:-172.29.63}.128/25

secrets:
  password:
    file: ${CLUSTER_SECRETS:-./secrets}/password
  cluster-secret:
    file: ${CLUSTER_SECRETS:-./secrets}/cluster-secret
  http-password:
    file: ${CLUSTER_SECRETS:-./secrets}/http-password
