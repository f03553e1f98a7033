apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "regrant.labels" . | nindent 4 }}
spec:
  # Each pod is scraped by itself. One address for all would give the leader's figures only some of the time.
  clusterIP: None
  selector: {{- include "regrant.podSelector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ .Values.listen.port }}, targetPort: metrics }
