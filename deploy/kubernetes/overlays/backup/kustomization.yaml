# The base, and a continuous backup on a volume of its own. See docs/operate/backups.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../../base, backup.yaml]

images:
  - name: picket
    newTag: 0.1.0
