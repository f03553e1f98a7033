{{/* The name of the Deployment, its account, its roles and its Lease. */}}
{{- define "regrant.operator" -}}
{{ .Release.Name }}-operator
{{- end }}

{{/* A Deployment's selector cannot change, so these hold no version. */}}
{{- define "regrant.podSelector" -}}
app.kubernetes.io/name: regrant
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "regrant.labels" -}}
{{ include "regrant.podSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/*
Puts an admission policy in force wherever the release watches. It takes the policy's `name`, and the chart's `root`.
It ignores the release's selector, since whoever writes a resource also chooses its labels.
*/}}
{{- define "regrant.admissionBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "regrant.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
  {{- with .root.Values.watchNamespace }}
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote . }}
  {{- end }}
{{- end }}
