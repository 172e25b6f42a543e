apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-sentinel
spec:
  replicas: 3
  serviceName: picket-sentinel
  # No pod can become ready alone, so none may wait for another.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: sentinel
  template:
    metadata:
      labels:
        app.kubernetes.io/component: sentinel
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "30579"
    spec:
      # An hour for the preStop hook, and 30 s for the process.
      terminationGracePeriodSeconds: 3630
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
                    app.kubernetes.io/component: sentinel
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: sentinel
      containers:
        - name: sentinel
          image: picket
          args: [sentinel]
          envFrom:
            - configMapRef: {name: picket}
          env:
            - name: PICKET_AVAILABILITY_ZONE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: PICKET_ANNOUNCE_HOST, value: $(POD).picket-sentinel}
            - {name: PICKET_PUBLIC_HOST, value: $(POD).picket-sentinel.$(NAMESPACE).svc}
            - {name: PICKET_PEERS, value: $(PICKET_SENTINELS)}
          ports:
            - {name: resp, containerPort: 26379}
            - {name: control, containerPort: 29479}
            - {name: http, containerPort: 30579}
          # An update does not wait for other pods, so this one serves on while a majority needs it.
          lifecycle:
            preStop:
              exec:
                command: [/usr/share/picket/wait-to-stop, "26379", "3600"]
          # About this process alone: a restart would not bring a lost quorum back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
            terminationGracePeriodSeconds: 30
          # Ready is a voter that knows the leader, so an update or a drain waits for this pod to join.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # Far more CPU than it uses: on a busy machine, starved sentinels cannot elect a leader.
          resources:
            requests: {cpu: 250m, memory: 64Mi}
            limits: {memory: 256Mi}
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
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: picket-sentinel
spec:
  clusterIP: None
  # A pod must be reached by its name in order to become ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: sentinel
  ports:
    - {name: resp, port: 26379}
    - {name: http, port: 30579}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: picket-sentinel
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: sentinel
