{{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "regrant.operator" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "regrant.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "regrant.podSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "regrant.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "regrant.operator" . }}
      enableServiceLinks: false
      # After SIGTERM, the operator finishes or rolls back what is in flight, and then releases the Lease.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      # A standby is of most use on another node.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "regrant.podSelector" . | nindent 14 }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/local/bin/regrant-operator]
          args:
            - run
            - {{ printf "--listen=%s:%d" .Values.listen.host (int .Values.listen.port) | quote }}
            # With a fixed name, the role can name the Lease, and old and new pods take turns when the selector changes.
            - --lease-name={{ include "regrant.operator" . }}
            - --lease-namespace={{ .Release.Namespace }}
            - {{ print "--lease-duration=" .Values.leaseDuration | quote }}
            {{- with .Values.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with .Values.selector }}
            - {{ print "--selector=" . | quote }}
            {{- end }}
            {{- with .Values.jobs }}
            - --jobs={{ int . }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: {{ .Values.listen.port }} }
          # A standby answers too, or a rollout would wait for ever for the new pod to lead.
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
