{{- if .Values.admission.requests.enabled -}}
{{- $name := printf "%s-requests" .Release.Name -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "regrant.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [regrant.dev]
        apiVersions: ["*"]
        resources: [accessrequests]
        operations: [CREATE, UPDATE, DELETE]
  # Callers are told apart by their rights and not by their names, so that one release's policy lets in another's
  # operator, and Kubernetes' own controllers under whatever name they run.
  variables:
    - name: subject
      expression: "request.operation == 'CREATE' ? object : oldObject"
    - name: personsUserName
      expression: >-
        {{ toJson .Values.admission.requests.userPrefix }} + variables.subject.spec.person +
        {{ toJson .Values.admission.requests.userSuffix }}
    - name: isThePerson
      expression: request.userInfo.username == variables.personsUserName
    - name: isApprover
      expression: >-
        authorizer.group('regrant.dev').resource('accesspolicies').namespace(request.namespace)
        .name(variables.subject.spec.policy).check('approve').allowed()
    # The operator, the garbage collector and a cluster's admins.
    - name: mayWriteStatus
      expression: >-
        authorizer.group('regrant.dev').resource('accessrequests').subresource('status').namespace(request.namespace)
        .name(variables.subject.metadata.name).check('patch').allowed()
    # The controller that empties a deleted namespace.
    - name: mayDeleteAll
      expression: >-
        authorizer.group('regrant.dev').resource('accessrequests').namespace(request.namespace)
        .check('deletecollection').allowed()
  validations:
    - expression: request.operation != 'CREATE' || variables.isThePerson
      reason: Forbidden
      message: spec.person must be the caller
      messageExpression: >-
        'spec.person must be the caller: this request is for the user ' + variables.personsUserName +
        ', and you are ' + request.userInfo.username
    # The spec cannot change. That leaves the finalizer, the labels and the owners, which bear on how access ends.
    - expression: request.operation != 'UPDATE' || variables.mayWriteStatus
      reason: Forbidden
      message: "only the operator may change a request: delete it, and make another"
    - expression: >-
        request.operation != 'DELETE' || variables.isThePerson || variables.isApprover || variables.mayWriteStatus ||
        variables.mayDeleteAll
      reason: Forbidden
      message: only its person, or an approver of its policy, may end a request
---
{{ include "regrant.admissionBinding" (dict "name" $name "root" .) }}
{{- end }}
