# One shard of two nodes.
#   ../make-secrets secrets && docker compose -f one-shard.yaml up -d

services:
  proxy:
    extends: {file: compose.yaml, service: proxy}
  sentinel0:
    extends: {file: compose.yaml, service: sentinel0}
    environment: {PICKET_SHARDS: shard0}
  sentinel1:
    extends: {file: compose.yaml, service: sentinel1}
    environment: {PICKET_SHARDS: shard0}
  sentinel2:
    extends: {file: compose.yaml, service: sentinel2}
    environment: {PICKET_SHARDS: shard0}
  node0:
    extends: {file: compose.yaml, service: node0}
  node1:
    extends: {file: compose.yaml, service: node1}
  backup:
    extends: {file: compose.yaml, service: backup}
  admin:
    extends: {file: compose.yaml, service: admin}
  drill:
    extends: {file: compose.yaml, service: drill}

volumes:
  sentinel0:
  sentinel1:
  sentinel2:
  node0:
  node1:
  backup:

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
