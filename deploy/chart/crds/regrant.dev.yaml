apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accesspolicies.regrant.dev
spec:
  group: regrant.dev
  names: { kind: AccessPolicy, plural: accesspolicies, singular: accesspolicy }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [policy]
              properties:
                policy: { type: string }
                envFrom:
                  type: array
                  items:
                    type: object
                    properties:
                      secretRef: { type: object, properties: { name: { type: string } } }
                mode: { type: string, enum: [observe, approve, apply], default: observe }
                interval: { type: string }
                allow: { type: array, items: { type: string } }
                maxRevokes: { type: integer }
                suspend: { type: boolean }
                approvedPlan: { type: string, nullable: true }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessrequests.regrant.dev
spec:
  group: regrant.dev
  names: { kind: AccessRequest, plural: accessrequests, singular: accessrequest }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [policy, target, person, role, duration, reason]
              x-kubernetes-validations:
                - { rule: self == oldSelf, message: a request cannot be changed }
              properties:
                policy: { type: string }
                target: { type: string }
                person: { type: string }
                role: { type: string }
                duration: { type: string }
                reason: { type: string }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
