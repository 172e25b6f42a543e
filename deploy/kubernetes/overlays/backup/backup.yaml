apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-backup
spec:
  serviceName: picket-backup
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: picket
      app.kubernetes.io/component: backup
  template:
    metadata:
      labels:
        app.kubernetes.io/name: picket
        app.kubernetes.io/component: backup
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9400"
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 6379
        runAsGroup: 6379
        fsGroup: 6379
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: backup
          image: picket
          args: [backup, --follow, --to, /data/archive, --keep, 7d, --http-port, "9400"]
          envFrom:
            - configMapRef: {name: picket}
          ports:
            - {name: http, containerPort: 9400}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Ready is having a whole copy.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # `picket restore` in this pod also needs room for every key that changed in a series.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /etc/picket/secrets, readOnly: true}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: picket}
              - secret: {name: picket-tls, optional: true}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
