# /etc/picket/proxy.yaml
port: 6379
sentinels: [host1:26379, host2:26379, host3:26379]
# The name by which the other machines and the clients reach this one.
announce-host: host1

requirepass-file: /etc/picket/secrets/password
cluster-secret-file: /etc/picket/secrets/cluster-secret
http-password-file: /etc/picket/secrets/http-password
