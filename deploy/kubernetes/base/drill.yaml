# The drill's Job. It is kept in a suspended CronJob, because a Job cannot be changed or run twice:
#   kubectl create job drill-1 --from=cronjob/picket-drill
apiVersion: batch/v1
kind: CronJob
metadata:
  name: picket-drill
spec:
  suspend: true
  schedule: "0 10 * * 2"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels:
            app.kubernetes.io/component: drill
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 6379
            runAsGroup: 6379
            fsGroup: 6379
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: drill
              image: picket
              args: [drill, switchover, kill, pause, sentinel-loss, --sentinels, $(PICKET_SENTINELS)]
              envFrom:
                - configMapRef: {name: picket}
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: secrets, mountPath: /etc/picket/secrets, readOnly: true}
          volumes:
            - name: secrets
              projected:
                defaultMode: 0440
                sources:
                  - secret: {name: picket}
                  - secret: {name: picket-tls, optional: true}
