# Two jobs that run every 15 minutes. Alert when either fails. They need:
#   kubectl create configmap regrant-policy --from-file regrant.yaml
#   kubectl create secret generic regrant-app --from-env-file app.env
# For a large fleet, make a copy for each share of the targets, with that share's secret and --target flags.

# This one applies the whole policy, which undoes drift.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: regrant-app
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 780
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # After SIGTERM, regrant finishes or rolls back what is in flight and prints its record.
          terminationGracePeriodSeconds: 60
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: regrant
              image: registry.example.com/regrant:0.1.0
              args: [apply, --yes, --target, app, --max-revokes, "500", --keep-going, --format, json]
              workingDir: /policy
              envFrom:
                - secretRef: { name: regrant-app }
              volumeMounts:
                - { name: policy, mountPath: /policy, readOnly: true }
              resources:
                requests: { cpu: 100m, memory: 128Mi }
                limits: { memory: 512Mi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
          volumes:
            - name: policy
              configMap: { name: regrant-policy }
---
# A rule that no longer fits the server, a hazard or the limit on revokes stops the job above. This one still ends what
# has expired, and the access of those who have left.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: regrant-app-removals
spec:
  schedule: "7-59/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 780
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          terminationGracePeriodSeconds: 60
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: regrant
              image: registry.example.com/regrant:0.1.0
              args: [apply, --yes, --target, app, --only, "expired,offboarded", --keep-going, --format, json]
              workingDir: /policy
              envFrom:
                - secretRef: { name: regrant-app }
              volumeMounts:
                - { name: policy, mountPath: /policy, readOnly: true }
              resources:
                requests: { cpu: 100m, memory: 128Mi }
                limits: { memory: 512Mi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
          volumes:
            - name: policy
              configMap: { name: regrant-policy }
