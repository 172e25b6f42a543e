# kustomization.yaml fills in the spec of picket-node.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-node-b
  labels:
    app.kubernetes.io/name: picket
spec: {}
