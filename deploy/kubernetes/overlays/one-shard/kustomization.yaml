# One shard of two nodes, which looks like a standalone Redis: no command is limited to one slot.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../../base]

replicas:
  - {name: picket-node, count: 2}

configMapGenerator:
  - name: picket
    behavior: merge
    literals: [PICKET_SHARDS=shard0]
