# /etc/picket/node.yaml. Without sentinels and shard, the node is a standalone server.
port: 7000
sentinels: [host1:26379, host2:26379, host3:26379]
shard: shard0
# The name by which the other machines and the clients reach this one.
announce-host: host1

requirepass-file: /etc/picket/secrets/password
cluster-secret-file: /etc/picket/secrets/cluster-secret
http-password-file: /etc/picket/secrets/http-password
