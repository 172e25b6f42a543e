# A pod's ordinal gives its shard: with two nodes in each, pods 0 and 1 are shard0.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-node
spec:
  replicas: 6
  serviceName: picket-node
  # No pod can become ready alone, so none may wait for another.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: node
  template:
    metadata:
      labels:
        app.kubernetes.io/component: node
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10579"
    spec:
      # An hour for the preStop hook, and 120 s for the process.
      terminationGracePeriodSeconds: 3720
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
                    app.kubernetes.io/component: node
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: node
      containers:
        - name: node
          image: picket
          args: [node]
          envFrom:
            - configMapRef: {name: picket}
          env:
            - name: PICKET_AVAILABILITY_ZONE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: PICKET_ANNOUNCE_HOST, value: $(POD).picket-node}
            - {name: PICKET_PUBLIC_HOST, value: $(POD).picket-node.$(NAMESPACE).svc}
          ports:
            - {name: resp, containerPort: 6379}
            - {name: control, containerPort: 9479}
            - {name: http, containerPort: 10579}
          # An update does not wait for other pods, so this one serves on while it is the last copy.
          lifecycle:
            preStop:
              exec:
                command: [/usr/share/picket/wait-to-stop, "6379", "3600"]
          # About this process alone: a restart would not bring a lost quorum back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
            terminationGracePeriodSeconds: 120
          # Ready is in sync and reachable, so an update or a drain waits for this pod to catch up.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1536Mi}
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
          requests: {storage: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: picket-node
spec:
  clusterIP: None
  # A pod must be reached by its name in order to become ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: node
  ports:
    - {name: resp, port: 6379}
    - {name: http, port: 10579}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: picket-node
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: node
