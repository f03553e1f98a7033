apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accesspolicies.regrant.dev
spec:
  group: regrant.dev
  names:
    categories:
    - regrant
    kind: AccessPolicy
    plural: accesspolicies
    singular: accesspolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pendingChanges
      name: Pending
      type: integer
    - jsonPath: .status.violations
      name: Violations
      type: integer
    - jsonPath: .status.lastRunTime
      name: Last run
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Who may have what in PostgreSQL, Snowflake and Juju. Deleting it leaves the
          servers as they are.
        properties:
          spec:
            description: The policy, and what the operator may do about it.
            properties:
              allow:
                description: The hazards that a plan may have.
                items:
                  enum:
                  - all
                  - cascade
                  - drop-role
                  - future-except
                  - gap
                  - mass-revoke
                  - non-atomic
                  - ownership
                  - shadow-future
                  - superuser
                  - suspend-relations
                  - widens
                  type: string
                type: array
              approvedPlan:
                description: >-
                  The status.planDigest of the plan that may run in the mode approve. It counts
                  once.
                maxLength: 64
                nullable: true
                type: string
              envFrom:
                description: |-
                  Secrets of this namespace. Their keys are the policy's only variables and files. Of two
                  equal keys, the later counts.
                items:
                  properties:
                    prefix:
                      description: What to put before each of its keys, so that two Secrets can have the same ones.
                      maxLength: 253
                      nullable: true
                      type: string
                    secretRef:
                      description: The Secret.
                      properties:
                        name:
                          description: Its name, in the policy's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - secretRef
                  type: object
                maxItems: 32
                type: array
              interval:
                description: How often each target is read. The default is 5m.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a length of time in whole units, such as 90s, 30m, 1h30m or 2d
                  rule: >-
                    self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$') &&
                    self.matches('[1-9]')
              lockTimeout:
                description: How long a statement may wait for a lock. The default is 10s.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a length of time in whole units, such as 90s, 30m, 1h30m or 2d
                  rule: >-
                    self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$') &&
                    self.matches('[1-9]')
              maxRevokes:
                description: >-
                  The most that a plan may take away on one target. Expiry and offboarding have
                  no limit.
                format: uint64
                minimum: 0.0
                nullable: true
                type: integer
              mode:
                default: observe
                description: >-
                  observe changes nothing, approve applies what approvedPlan names, and apply
                  applies all.
                enum:
                - observe
                - approve
                - apply
                type: string
              policy:
                description: The text of a regrant.yaml. It cannot include other files.
                maxLength: 524288
                type: string
              suspend:
                description: >-
                  Stops all runs, and the policy's own expiries too. Requests that were granted
                  still end.
                nullable: true
                type: boolean
              timeout:
                description: How long a server may take over any one answer. The default is 5m.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a length of time in whole units, such as 90s, 30m, 1h30m or 2d
                  rule: >-
                    self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$') &&
                    self.matches('[1-9]')
            required:
            - policy
            type: object
          status:
            description: What the operator last found.
            nullable: true
            properties:
              conditions:
                description: Ready, Reconciling and Stalled. Ready is true only if every target is in sync.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              firstChanges:
                description: The first 20 pending changes.
                items:
                  type: string
                type: array
              firstRequests:
                description: The first 20 requests that wait to be granted. An approval covers all that wait.
                items:
                  type: string
                type: array
              lastAppliedTime:
                description: When a server was last changed.
                format: date-time
                nullable: true
                type: string
              lastGoodPolicy:
                description: |-
                  The last spec.policy that loaded, in gzip and Base64. It enforces its expiries while a later
                  one does not load.
                nullable: true
                type: string
              lastHandledReconcileAt:
                description: >-
                  The annotation regrant.dev/reconcile-at, once the run that it asked for has
                  ended.
                nullable: true
                type: string
              lastRunTime:
                description: When a run last ended, well or not.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: The metadata.generation that this status is about.
                format: int64
                nullable: true
                type: integer
              overdueExpiries:
                description: How many expiries and requests are past their time, and not known to have ended.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              pendingChanges:
                description: How many changes the plans have. It is left out unless every target has a plan.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              planDigest:
                description: >-
                  What spec.approvedPlan must be for the pending changes and requests to be
                  applied.
                nullable: true
                type: string
              spentApproval:
                description: The last spec.approvedPlan that was acted on. It approves nothing any more.
                nullable: true
                type: string
              targets:
                description: Up to 100 targets, the worst first.
                items:
                  properties:
                    lastSuccessTime:
                      description: When a run last read it, and did all that the mode asks.
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      description: Why, unless it is in sync.
                      nullable: true
                      type: string
                    name:
                      description: The target's name in the policy.
                      type: string
                    pendingChanges:
                      description: How many changes its plan has.
                      format: uint
                      minimum: 0.0
                      nullable: true
                      type: integer
                    reason:
                      description: How it stands, in the words of the conditions' reasons.
                      type: string
                    violations:
                      description: How often forbid rules are broken on it.
                      format: uint
                      minimum: 0.0
                      nullable: true
                      type: integer
                  required:
                  - name
                  - reason
                  type: object
                type: array
              violations:
                description: >-
                  How often forbid rules are broken. It is left out unless every target has a
                  plan.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: AccessPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessrequests.regrant.dev
spec:
  group: regrant.dev
  names:
    categories:
    - regrant
    kind: AccessRequest
    plural: accessrequests
    singular: accessrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.person
      name: Person
      type: string
    - jsonPath: .spec.role
      name: Role
      type: string
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.target
      name: Target
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A membership that expires. Deleting it ends the membership early.
        properties:
          spec:
            description: Who asks for what. It cannot be changed.
            properties:
              duration:
                description: For how long, such as 2h. It runs from the request's creation.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a length of time in whole units, such as 90s, 30m, 1h30m or 2d
                  rule: >-
                    self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$') &&
                    self.matches('[1-9]')
              person:
                description: Who asks, as the role's requestable.by or its groups name them.
                maxLength: 320
                minLength: 1
                type: string
              policy:
                description: The AccessPolicy, in this namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              reason:
                description: Why. It goes into the audit record.
                maxLength: 1000
                minLength: 1
                type: string
              role:
                description: A role that the policy makes requestable.
                maxLength: 255
                minLength: 1
                type: string
              target:
                description: The policy's target that has the role.
                maxLength: 255
                minLength: 1
                type: string
            required:
            - duration
            - person
            - policy
            - reason
            - role
            - target
            type: object
            x-kubernetes-validations:
            - message: "a request cannot be changed: delete it, and make another"
              rule: self == oldSelf
          status:
            description: What has become of the request.
            nullable: true
            properties:
              conditions:
                description: Ready, Reconciling and Stalled. Ready is true only in the phase Active.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              expiresAt:
                description: When its time is up.
                format: date-time
                nullable: true
                type: string
              grant:
                description: What it was given, and so what is taken back.
                nullable: true
                properties:
                  account:
                    description: The person's account there.
                    type: string
                  role:
                    description: The role, as the server has it.
                    type: string
                  server:
                    description: What tells the server from any other.
                    type: string
                required:
                - account
                - role
                - server
                type: object
              observedGeneration:
                description: The metadata.generation that this status is about.
                format: int64
                nullable: true
                type: integer
              phase:
                description: Where it is in its life. Ending means that the access may still be there.
                enum:
                - Waiting
                - Denied
                - Active
                - Ending
                - Ended
                - null
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: AccessRequest
        type: object
    served: true
    storage: true
    subresources:
      status: {}
