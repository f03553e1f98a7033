# docs/operator-install.md explains these.

image:
  # Required. No image is published: build the Dockerfile, and push it to your own registry.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# One replica holds the Lease and works. The others stand by.
replicas: 2
leaseDuration: 15s
# The operator's --jobs. 0 leaves its default.
jobs: 0

# Empty means every namespace.
watchNamespace: ""
# A label selector, such as "share=eu", for the policies that this release runs. Empty means all.
selector: ""

rbac:
  # The only Secrets that the operator may read. Empty means all, in the namespaces that it watches.
  secretNames: []
  # Whether to make the ClusterRoles RELEASE-viewer, -requester, -editor and -approver. They are bound to nobody.
  rolesForPeople: true

admission:
  requests:
    enabled: true
    # The caller's user name must be userPrefix + spec.person + userSuffix.
    userPrefix: ""
    userSuffix: ""
  approvals:
    enabled: true

# Where /healthz and /metrics are served. On a cluster with only IPv6, the host is "[::]".
listen:
  host: 0.0.0.0
  port: 9090

resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
