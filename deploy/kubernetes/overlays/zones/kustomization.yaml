# Each shard's two nodes are in different zones. Pod N of picket-node and pod N of picket-node-b make
# shard N, so scale both alike. For a new cluster, on machines in two zones or more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../../base, second-nodes.yaml]

replicas:
  - {name: picket-node, count: 3}

configMapGenerator:
  - name: picket
    behavior: merge
    literals: [PICKET_NODES_PER_SHARD=1]

patches:
  - patch: |-
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: picket-node
      spec:
        template:
          spec:
            affinity:
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - topologyKey: topology.kubernetes.io/zone
                    matchLabelKeys: [apps.kubernetes.io/pod-index]
                    labelSelector:
                      matchLabels:
                        app.kubernetes.io/name: picket
                        app.kubernetes.io/component: node

replacements:
  - source: {kind: StatefulSet, name: picket-node, fieldPath: spec}
    targets:
      - select: {kind: StatefulSet, name: picket-node-b}
        fieldPaths: [spec]
