apiVersion: apps/v1
kind: Deployment
metadata:
  name: picket-proxy
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/component: proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/component: proxy
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10579"
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 6379
        runAsGroup: 6379
        fsGroup: 6379
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: proxy
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: proxy
      containers:
        - name: proxy
          image: picket
          args: [proxy]
          envFrom:
            - configMapRef: {name: picket}
          env:
            - name: PICKET_AVAILABILITY_ZONE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
            - name: PICKET_ANNOUNCE_HOST
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # The default is a thread for each core of the machine.
            - {name: PICKET_PROXY_THREADS, value: "2"}
          ports:
            - {name: resp, containerPort: 6379}
            - {name: control, containerPort: 9479}
            - {name: http, containerPort: 10579}
          # About this process alone: a restart would not bring a lost quorum back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Ready is knowing the topology.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # Keeps accepting connections until the Service has stopped sending them here.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/picket/secrets, readOnly: true}
            # Where it makes the file for redis-cli --rdb.
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: picket}
              - secret: {name: picket-tls, optional: true}
---
# The address for applications.
apiVersion: v1
kind: Service
metadata:
  name: picket
spec:
  selector:
    app.kubernetes.io/component: proxy
  ports:
    - {name: resp, port: 6379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: picket-proxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: proxy
