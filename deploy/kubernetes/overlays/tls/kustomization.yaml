# TLS for clients, and mutual TLS between processes. It needs a Secret named picket-tls with
# tls.crt, tls.key and ca.crt, as cert-manager makes. A renewed certificate needs no restart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../../base]

configMapGenerator:
  - name: picket
    behavior: merge
    literals:
      - PICKET_PORT=0
      - PICKET_TLS_PORT=6379
      - PICKET_TLS_CLUSTER=yes
      - PICKET_TLS_AUTH_CLIENTS=optional
      - PICKET_TLS_CERT_FILE=/etc/picket/secrets/tls.crt
      - PICKET_TLS_KEY_FILE=/etc/picket/secrets/tls.key
      - PICKET_TLS_CA_CERT_FILE=/etc/picket/secrets/ca.crt

patches:
  - target: {kind: StatefulSet, name: picket-sentinel}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: PICKET_TLS_PORT, value: "26379"}
