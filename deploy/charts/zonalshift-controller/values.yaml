# One in each of two zones, so that one is left when a zone fails.
replicaCount: 2

topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
    # Counts only the pods of one rollout, or old pods could make both new ones land in one zone.
    matchLabelKeys: [pod-template-hash]

# The pods tolerate a shift's taint, so that they can always run, but prefer a node without it.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions: [{ key: zonalshift.hawser.dev/shifted, operator: DoesNotExist }]

priorityClassName: system-cluster-critical

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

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
  repository: localhost/zonalshift-controller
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

serviceAccount:
  create: true
  name: ""
  annotations: {}

rbac:
  create: true

# The memory limit is over twice this controller's peak in docs/performance.md.
# There is no CPU limit, since throttling could cost the leader its Lease.
resources:
  requests: { cpu: 10m, memory: 24Mi }
  limits: { memory: 128Mi }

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

# Every flag has a variable, such as HAWSER_CONCURRENCY. Prefer those: `plan` and `doctor` in the pod see them too.
extraEnv: []

extraArgs: []

extraVolumes: []

extraVolumeMounts: []

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
