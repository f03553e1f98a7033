{{- /*
None is aggregated into view, edit or admin. A policy says who can reach which data, and to write one is to use the
namespace's Secrets from the operator's place in the network.
*/ -}}
{{- if .Values.rbac.rolesForPeople -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-viewer
  labels: {{- include "regrant.labels" . | nindent 4 }}
rules:
  - apiGroups: [regrant.dev]
    resources: [accesspolicies, accessrequests]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-requester
  labels: {{- include "regrant.labels" . | nindent 4 }}
rules:
  # RBAC knows no owners. It is the admission policy that keeps a person to their own requests.
  - apiGroups: [regrant.dev]
    resources: [accessrequests]
    verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-editor
  labels: {{- include "regrant.labels" . | nindent 4 }}
rules:
  - apiGroups: [regrant.dev]
    resources: [accesspolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [regrant.dev]
    resources: [accessrequests]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-approver
  labels: {{- include "regrant.labels" . | nindent 4 }}
rules:
  # Without `update`, the admission policy keeps a patch to the approval and the mode.
  - apiGroups: [regrant.dev]
    resources: [accesspolicies]
    verbs: [get, list, watch, patch, approve]
  - apiGroups: [regrant.dev]
    resources: [accessrequests]
    verbs: [get, list, watch, delete]
{{- end }}
