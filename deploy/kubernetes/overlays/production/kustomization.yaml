# No two nodes, and no two sentinels, share a machine. It needs as many machines as nodes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../../base]

configMapGenerator:
  - name: picket
    behavior: merge
    literals:
      - PICKET_MAXMEMORY=6gb
      - PICKET_ALLOW_DRILLS=no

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
                  - topologyKey: kubernetes.io/hostname
                    labelSelector:
                      matchLabels:
                        app.kubernetes.io/name: picket
                        app.kubernetes.io/component: node
  - patch: |-
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: picket-sentinel
      spec:
        template:
          spec:
            affinity:
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - topologyKey: kubernetes.io/hostname
                    labelSelector:
                      matchLabels:
                        app.kubernetes.io/name: picket
                        app.kubernetes.io/component: sentinel
  - target: {kind: StatefulSet, name: picket-node}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "2", memory: 9Gi}
          limits: {memory: 9Gi}
      - op: replace
        path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage
        value: 32Gi
