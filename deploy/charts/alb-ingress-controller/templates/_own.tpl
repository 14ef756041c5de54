{{- define "alb-ingress-controller.cloudConfig" -}}
{{- with .Values.stackit -}}
global:
  projectId: {{ required "stackit.projectId is required" .projectId | quote }}
  region: {{ required "stackit.region is required, such as eu01" .region | quote }}
  apiEndpoints: {{ toJson .apiEndpoints }}
applicationLoadBalancer:
  networkId: {{ required "stackit.networkId is required: the nodes' network" .networkId | quote }}
  extraLabels: {{ toJson .extraLabels }}
{{- end }}
{{- end }}

{{/* With its defaults, which `helm upgrade --reuse-values` leaves out. */}}
{{- define "alb-ingress-controller.nodePortServices" -}}
{{- $given := .Values.nodePortServices | default dict }}
enabled: {{ dig "enabled" true $given }}
admissionPolicy: {{ dig "admissionPolicy" true $given }}
{{- end }}

{{/* The same. Its Deployment, Service, ConfigMap and account have one name. */}}
{{- define "alb-ingress-controller.responder" -}}
{{- $given := .Values.responder | default dict }}
enabled: {{ dig "enabled" true $given }}
name: {{ include "alb-ingress-controller.fullname" . | trunc 53 | trimSuffix "-" | printf "%s-responder" | quote }}
replicaCount: {{ dig "replicaCount" 2 $given }}
resources: {{ dig "resources" (fromYaml "{ requests: { cpu: 5m, memory: 16Mi }, limits: { memory: 96Mi } }") $given | toJson }}
{{- end }}

{{- define "alb-ingress-controller.own" -}}
{{- $job := include "alb-ingress-controller.job" . }}
{{- $stackit := .Values.stackit }}
{{- $nodePorts := include "alb-ingress-controller.nodePortServices" . | fromYaml }}
{{- $responder := include "alb-ingress-controller.responder" . | fromYaml }}
{{- $gatewayApi := dig "enabled" true (.Values.gatewayApi | default dict) }}
{{- $secret := $stackit.credentials.existingSecret }}
{{- if eq (empty $secret) (empty $stackit.workloadIdentity.serviceAccountEmail) }}
{{- fail "set exactly one of stackit.credentials.existingSecret and stackit.workloadIdentity.serviceAccountEmail" }}
{{- end }}
examples: deploy/examples/alb
protected:
  apiGroups: [networking.k8s.io, gateway.networking.k8s.io]
  resources: [ingressclasses, ingresses, gateways, listenersets, httproutes]
lease: application-load-balancer-controller.stackit.cloud
firstNote: Allow TCP 30000-32767 from the nodes' own network in their security group, or every request gets 503.
{{- if not $stackit.existingConfigMap }}
podAnnotations:
  checksum/config: {{ include "alb-ingress-controller.cloudConfig" . | sha256sum | quote }}
{{- end }}
env:
  HAWSER_CLOUD_CONFIG: /etc/stackit/cloud.yaml
  HAWSER_LEGACY_CLASS_ANNOTATION: {{ quote .Values.legacyClassAnnotation }}
  HAWSER_DEFAULT_CLASS: {{ quote .Values.defaultClass }}
  HAWSER_EXCLUSIVE_HOSTS: {{ quote .Values.exclusiveHosts }}
  HAWSER_NODE_PORT_SERVICES: {{ quote $nodePorts.enabled }}
  HAWSER_GATEWAY_API: {{ quote $gatewayApi }}
  {{- if $responder.enabled }}
  HAWSER_RESPONDER: {{ printf "%s/%s" .Release.Namespace $responder.name | quote }}
  {{- end }}
  {{- if $secret }}
  STACKIT_SERVICE_ACCOUNT_KEY_PATH: {{ printf "/var/run/secrets/stackit/%s" $stackit.credentials.secretKey | quote }}
  {{- else }}
  STACKIT_SERVICE_ACCOUNT_EMAIL: {{ quote $stackit.workloadIdentity.serviceAccountEmail }}
  STACKIT_FEDERATED_TOKEN_FILE: /var/run/secrets/stackit/token
  {{- end }}
volumeMounts:
  - { name: stackit-config, mountPath: /etc/stackit, readOnly: true }
  - { name: stackit-credentials, mountPath: /var/run/secrets/stackit, readOnly: true }
volumes:
  - name: stackit-config
    configMap: { name: {{ $stackit.existingConfigMap | default (include "alb-ingress-controller.fullname" .) | quote }} }
  - name: stackit-credentials
    {{- if $secret }}
    secret: { secretName: {{ quote $secret }} }
    {{- else }}
    projected:
      sources:
        - serviceAccountToken: { path: token, audience: {{ quote $stackit.workloadIdentity.audience }}, expirationSeconds: 600 }
    {{- end }}
watchedRules:
  - { apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get, list, watch, patch] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [patch] }
  # Of Secrets it watches only the metadata of TLS ones, and reads those that are referred to. RBAC cannot say that.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [nodes, services], verbs: [list, watch] }
  {{- if $gatewayApi }}
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [get, list, watch, patch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, watch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, listenersets, referencegrants], verbs: [list, watch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses/status, gateways/status, listenersets/status, httproutes/status], verbs: [patch] }
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [gateways.gateway.networking.k8s.io], verbs: [get] }
  {{- end }}
  {{- if $nodePorts.enabled }}
  # RBAC cannot confine these to its own. The admission policy does.
  - { apiGroups: [""], resources: [services], verbs: [get, create, patch, delete] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, create, patch, delete] }
  {{- end }}
{{- if $responder.enabled }}
rulesByNamespace:
  {{ quote .Release.Namespace }}:
    - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $responder.name }}], verbs: [get, list, watch, patch] }
{{- end }}
alerts:
  - alert: HawserIngressRefused
    expr: hawser_alb_refused_ingresses{ {{- $job }}} > 0
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: {{`'IngressClass {{ $labels.ingress_class }} serves no route of {{ $value }} Ingresses. Its Events name the fix.'`}}
  - alert: HawserHTTPRouteRefused
    expr: hawser_alb_refused_http_routes{ {{- $job }}} > 0
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: {{`'Gateway {{ $labels.gateway }} does not accept {{ $value }} HTTPRoutes. Their status names the fix.'`}}
  - alert: HawserRoutesUnavailable
    expr: hawser_alb_unavailable_routes{ {{- $job }}} > 0
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: {{`'{{ $value }} routes of {{ $labels.ingress_class }}{{ $labels.gateway }} answer 503 or 500. Its Events name the fix.'`}}
  - alert: HawserCertificateExpiring
    expr: hawser_alb_certificate_expiry_timestamp_seconds{ {{- $job }}} - time() < 7 * 86400
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: {{`'The certificate for {{ $labels.host }} on {{ $labels.ingress_class }}{{ $labels.gateway }} has less than a week left.'`}}
  - alert: HawserLoadBalancerNearLimit
    expr: hawser_alb_usage{ {{- $job }}} / hawser_alb_limit{ {{- $job }}} >= 0.9
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: {{`'The load balancer of {{ $labels.ingress_class }}{{ $labels.gateway }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource }}.'`}}
{{- end }}
