apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: picket
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: picket
  policyTypes: [Ingress]
  ingress:
    # Only Picket's own pods reach the control ports.
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: picket
    # Clients: this namespace, and those with the label.
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              picket/client: "true"
      ports:
        - port: resp
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              picket/monitoring: "true"
      ports:
        - port: http
