{{- define "ram-controller.own" -}}
{{- include "ram-controller.foldAckValues" . }}
{{- $values := .Values }}
{{- $maps := $values.roleMapNamespace | default .Release.Namespace }}
{{- $gates := list }}
{{- range $gate, $isOn := $values.featureGates }}{{ $gates = append $gates (printf "%s=%t" $gate $isOn) }}{{ end }}
{{- if and $values.featureGates.IAMRoleSelector $values.enableCARM }}
{{- fail "featureGates.IAMRoleSelector and the role maps exclude each other; set enableCARM to false" }}
{{- end }}
{{- /* `helm upgrade --reuse-values` leaves out the defaults of newer values. */}}
{{- $configMaps := dig "enabled" true ($values.configMaps | default dict) }}
{{- $kinds := list }}
{{- range $values.resourceRefKinds }}{{ $kinds = append $kinds (printf "%s/%s:%s:%s" .apiVersion .kind .resource (.service | default "")) }}{{ end }}
examples: deploy/examples/ram
protected: { apiGroups: [ram.services.k8s.aws], resources: [resourceshares, resourceshareaccepters, permissions] }
hasMetricsService: {{ dig "service" "create" false ($values.metrics | default dict) }}
env:
  HAWSER_RECONCILE_RESOURCES: {{ join "," $values.reconcile.resources | quote }}
  HAWSER_CONCURRENCY: {{ $values.reconcile.defaultMaxConcurrentSyncs | default "" | quote }}
  HAWSER_RESOURCE_TAGS: {{ join "," $values.resourceTags | quote }}
  HAWSER_EXTERNAL_MANAGED_TAGS: {{ join "," $values.externalManagedTags | quote }}
  HAWSER_FEATURE_GATES: {{ join "," $gates | quote }}
  HAWSER_ENABLE_CARM: {{ quote $values.enableCARM }}
  HAWSER_ROLE_MAP_NAMESPACE: {{ quote $maps }}
  HAWSER_RESOURCE_REF_KINDS: {{ join "," $kinds | quote }}
  HAWSER_ENABLE_CONFIG_MAPS: {{ quote $configMaps }}
  HAWSER_ENABLE_FIELD_EXPORT: {{ quote $values.enableFieldExport }}
  HAWSER_ENABLE_CROSS_NAMESPACE: {{ quote $values.enableCrossNamespace }}
  HAWSER_ENABLE_NAMESPACE_ENDPOINTS: {{ quote $values.enableNamespaceEndpoints }}
  HAWSER_AWS_ENDPOINT_URL: {{ $values.aws.endpoint_url | default "" | quote }}
  HAWSER_AWS_IDENTITY_ENDPOINT_URL: {{ $values.aws.identity_endpoint_url | default "" | quote }}
  HAWSER_ALLOW_UNSAFE_AWS_ENDPOINT_URLS: {{ $values.aws.allow_unsafe_aws_endpoint_urls | default "" | quote }}
watchedRules:
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares, resourceshareaccepters, permissions]
    verbs: [get, list, watch, patch]
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares/status, resourceshareaccepters/status, permissions/status]
    verbs: [patch]
  {{- range $values.resourceRefKinds }}
  - { apiGroups: [{{ splitList "/" .apiVersion | first | quote }}], resources: [{{ quote .resource }}], verbs: [list, watch] }
  {{- end }}
  {{- if $configMaps }}
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete] }
  {{- end }}
  {{- if $values.enableFieldExport }}
  - { apiGroups: [services.k8s.aws], resources: [fieldexports], verbs: [get, list, watch, patch] }
  - { apiGroups: [services.k8s.aws], resources: [fieldexports/status], verbs: [patch] }
  - { apiGroups: [""], resources: [configmaps, secrets], verbs: [get, patch] }
  {{- end }}
rulesByNamespace:
  "":
    - {{ include "ram-controller.namespaceRule" . }}
    {{- if $values.featureGates.IAMRoleSelector }}
    - { apiGroups: [services.k8s.aws], resources: [iamroleselectors], verbs: [list, watch] }
    {{- end }}
  {{- if $values.enableCARM }}
  {{ quote $maps }}:
    - { apiGroups: [""], resources: [configmaps], resourceNames: [ack-role-account-map, ack-role-team-map], verbs: [list, watch] }
  {{- end }}
{{- end }}
