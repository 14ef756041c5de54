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
