{{- if .Values.admission.approvals.enabled -}}
{{- $name := printf "%s-approvals" .Release.Name -}}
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
        resources: [accesspolicies]
        operations: [CREATE, UPDATE]
  variables:
    - name: spec
      expression: dyn(object.spec)
    # A new policy counts as a change from an empty one, so that deleting a policy and making it again gains nothing.
    - name: oldSpec
      expression: "oldObject == null ? dyn({}) : dyn(oldObject.spec)"
    # The fields that were set, changed or removed. Going by keys also covers those that a later version adds.
    - name: changed
      expression: >-
        variables.spec.filter(key, !(key in variables.oldSpec) || variables.spec[key] != variables.oldSpec[key]) +
        variables.oldSpec.filter(key, !(key in variables.spec))
    - name: hasApproval
      expression: >-
        has(variables.spec.approvedPlan) && variables.spec.approvedPlan != null && variables.spec.approvedPlan != ''
    - name: applies
      expression: has(variables.spec.mode) && variables.spec.mode == 'apply'
    - name: dropsFinalizer
      expression: >-
        oldObject != null && 'regrant.dev/end-access' in oldObject.metadata.?finalizers.orValue([]) &&
        !('regrant.dev/end-access' in object.metadata.?finalizers.orValue([]))
    - name: isApprover
      expression: authorizer.requestResource.check('approve').allowed()
    - name: isEditor
      expression: authorizer.requestResource.check('update').allowed()
    # The operator of any release, and a cluster's admins.
    - name: mayWriteStatus
      expression: authorizer.requestResource.subresource('status').check('patch').allowed()
  validations:
    # Anyone who may write the policy may withdraw an approval.
    - expression: "!('approvedPlan' in variables.changed && variables.hasApproval) || variables.isApprover"
      reason: Forbidden
      message: setting spec.approvedPlan needs the verb approve on this policy
    # It holds from any mode, or the way from approve to apply would lead through observe.
    - expression: "!('mode' in variables.changed && variables.applies) || variables.isApprover"
      reason: Forbidden
      message: setting spec.mode to apply needs the verb approve on this policy
    # Otherwise a policy that applies could borrow the login of one that waits for approval.
    - expression: "!('envFrom' in variables.changed && variables.applies) || variables.isApprover"
      reason: Forbidden
      message: changing spec.envFrom in the mode apply needs the verb approve on this policy
    # An approver needs `patch` in order to approve, and must not write what they then approve.
    - expression: >-
        oldObject == null || variables.changed.all(key, key in ['approvedPlan', 'mode']) || variables.isEditor
      reason: Forbidden
      message: changing more than spec.approvedPlan and spec.mode needs the verb update on this policy
    - expression: "!variables.dropsFinalizer || variables.mayWriteStatus"
      reason: Forbidden
      message: only the operator may remove the finalizer regrant.dev/end-access
---
{{ include "regrant.admissionBinding" (dict "name" $name "root" .) }}
{{- end }}
