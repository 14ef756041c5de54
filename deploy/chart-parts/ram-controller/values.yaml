# Namespaces to watch, separated by commas. Default: all.
watchNamespace: ""

# A label selector for the objects to serve.
watchSelectors: ""

reconcile:
  # Kinds to serve. Default: all.
  resources: []

# Tags for every resource, as KEY=VALUE, with ACK's %VARIABLES%. Default: those of ACK's chart.
resourceTags: []

# Keys of tags that another tool manages.
externalManagedTags: []

# Let a namespace's annotation choose a role from the role maps.
enableCARM: true

# Where the role maps are. Default: the release's namespace.
roleMapNamespace: ""

# ACK's gates, such as IAMRoleSelector: true.
featureGates: {}

# The kinds that a share's resourceRefs may name. The controller may read just these. For example:
#   - { apiVersion: ec2.services.k8s.aws/v1alpha1, kind: TransitGateway, resource: transitgateways }
resourceRefKinds: []

configMaps:
  # Let an accepter keep the ids of what it receives in a ConfigMap. This grants the right to read and write ConfigMaps.
  enabled: true
  # Confine those writes to the controller's own ConfigMaps. It needs Kubernetes 1.30, and is left out before.
  admissionPolicy: true

# Serve FieldExports. This grants the right to change ConfigMaps and Secrets.
enableFieldExport: false

# Let permissionRefs and FieldExports reach other namespaces.
enableCrossNamespace: false

# Let a namespace's annotation choose RAM's endpoint.
enableNamespaceEndpoints: false

# A share takes about 4 KiB, so the memory limit holds the 25,000 that AWS allows in a region.
# There is no CPU limit, since throttling could cost the leader its Lease.
resources:
  requests: { cpu: 10m, memory: 32Mi }
  limits: { memory: 256Mi }
