stackit:
  # These three are required, unless there is an existingConfigMap.
  projectId: ""
  region: ""
  # The nodes' network.
  networkId: ""
  extraLabels: {}
  # applicationLoadBalancerApi and applicationLoadBalancerCertificateApi. Default: STACKIT's.
  apiEndpoints: {}
  # A ConfigMap with the entry cloud.yaml, in place of all of the above.
  existingConfigMap: ""
  # One of these two is required.
  credentials:
    # A Secret with a service account's key.
    existingSecret: ""
    secretKey: sa_key.json
  workloadIdentity:
    serviceAccountEmail: ""
    audience: sts.accounts.stackit.cloud

# A label selector for the IngressClasses and Gateways to serve.
watchSelectors: ""

# Serve Ingresses that name their class in the annotation kubernetes.io/ingress.class.
legacyClassAnnotation: true

# Serve Ingresses that name no class through the default one.
defaultClass: false

# Give each host to the first namespace that serves it, unless its class lists it in alb.stackit.cloud/shared-hosts.
exclusiveHosts: true

gatewayApi:
  # Serve the Gateways of a GatewayClass whose controllerName is hawser.dev/stackit-alb. It needs no CRD to be installed.
  enabled: true

# Answers redirects, which STACKIT's load balancer cannot. Its pods share the controller's image, security contexts,
# nodeSelector, tolerations and priorityClassName.
responder:
  enabled: true
  replicaCount: 2
  resources:
    requests: { cpu: 5m, memory: 16Mi }
    limits: { memory: 96Mi }

nodePortServices:
  # Keep a NodePort Service beside each ClusterIP or headless backend. If false, those answer 503, and the controller
  # may write no Service.
  enabled: true
  # Confine the controller's writes to its own Services and EndpointSlices. It needs Kubernetes 1.30, and is left out before.
  admissionPolicy: true

image:
  # No image is published. Build one with `cargo xtask image`, push it, and name it here.
  repository: localhost/alb-ingress-controller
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
