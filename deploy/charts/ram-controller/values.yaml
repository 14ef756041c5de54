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

# For Pod Identity, associate the role with the service account and leave roleArn empty.
aws:
  # Default: the one that EKS gives the pod with its role.
  region: ""
  # For IRSA.
  roleArn: ""
  # Outside EKS: a Secret with an AWS credentials file.
  credentials:
    secretName: ""
    secretKey: credentials
    profile: default

# The CRDs are upgraded with the chart, and stay after an uninstall or a prune.
crds:
  enabled: true
  # Names of those that another chart is to keep.
  skip: []

image:
  # No image is published. Build one with `cargo xtask image`, push it, and name it here.
  repository: localhost/ram-controller
  # Default: the chart's version.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent

imagePullSecrets: []

nameOverride: ""

fullnameOverride: ""

# Marks what the controller creates.
clusterName: ""

# Reports what it would do, and writes nothing else.
dryRun: false

# repair or report
drift: repair

# delete or retain
deletionPolicy: delete

protect:
  # Has the API server refuse to delete an object with the annotation hawser.dev/protect. It needs Kubernetes 1.30.
  admissionPolicy: true

# After a disaster: the UID of the old cluster, whose restored objects this one takes over.
claimFrom: ""

# How often the cloud is listed to find drift. Default: 5m.
sweepInterval: ""

log:
  level: info
  format: json

leaderElection:
  enabled: true
  # Default: the release's.
  namespace: ""
  # Default: the controller's own, or the release's name where the release serves only some objects.
  id: ""

replicaCount: 1

serviceAccount:
  create: true
  name: ""
  annotations: {}

rbac:
  create: true

podLabels: {}

podAnnotations: {}

# It names no user: the image has one, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

nodeSelector:
  kubernetes.io/os: linux

tolerations: []

affinity: {}

# A constraint without a labelSelector gets the one for this release's pods.
topologySpreadConstraints: []

priorityClassName: ""

# Every flag has a variable, such as HAWSER_CONCURRENCY. Prefer those: `plan` and `doctor` in the pod see them too.
extraEnv: []

extraArgs: []

extraVolumes: []

extraVolumeMounts: []

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
