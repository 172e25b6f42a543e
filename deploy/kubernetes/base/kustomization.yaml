# Three shards of two nodes, three sentinels and two proxies. See docs/operate/deploying.md.
#   deploy/make-secrets deploy/kubernetes/base/secrets && kubectl apply -k deploy/kubernetes/base
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - nodes.yaml
  - sentinels.yaml
  - proxies.yaml
  - drill.yaml
  - network-policy.yaml

labels:
  - pairs:
      app.kubernetes.io/name: picket
    includeSelectors: true

images:
  - name: picket
    newTag: 0.1.0

# Any setting can be added here. A change rolls the pods, one of each role at a time.
configMapGenerator:
  - name: picket
    literals:
      - PICKET_SENTINELS=picket-sentinel-0.picket-sentinel:26379,picket-sentinel-1.picket-sentinel:26379,picket-sentinel-2.picket-sentinel:26379
      # These two are fixed once the cluster exists. Their product is the first count of nodes.
      - PICKET_SHARDS=shard0,shard1,shard2
      - PICKET_NODES_PER_SHARD=2
      # The nodes' memory limit follows from these four: see docs/reference/limits.md.
      - PICKET_MAXMEMORY=640mb
      - PICKET_MAXMEMORY_CLIENTS=256mb
      - PICKET_MAXMEMORY_STORED_REPLIES=128mb
      - PICKET_MAXMEMORY_SCRIPTS=64mb
      - PICKET_LOG_FORMAT=json
      - PICKET_ALLOW_DRILLS=yes
      - PICKET_REQUIREPASS_FILE=/etc/picket/secrets/password
      - PICKET_CLUSTER_SECRET_FILE=/etc/picket/secrets/cluster-secret
      - PICKET_HTTP_PASSWORD_FILE=/etc/picket/secrets/http-password

secretGenerator:
  - name: picket
    files: [secrets/password, secrets/cluster-secret, secrets/http-password]
    options:
      disableNameSuffixHash: true
