{{- define "aga-controller.own" -}}
{{- $job := include "aga-controller.job" . }}
{{- $maps := .Values.roleMapNamespace | default .Release.Namespace }}
{{- $gates := list }}
{{- range $gate, $isOn := .Values.featureGates }}{{ $gates = append $gates (printf "%s=%t" $gate $isOn) }}{{ end }}
examples: deploy/examples/aga
protected: { apiGroups: [aga.k8s.aws, aga.hawser.dev], resources: [globalaccelerators, endpointgroupbindings] }
env:
  {{- $tags := list }}
  {{- range $key, $value := .Values.defaultTags }}{{ $tags = append $tags (printf "%s=%s" $key $value) }}{{ end }}
  HAWSER_DEFAULT_TAGS: {{ join "," $tags | quote }}
  HAWSER_EXTERNAL_MANAGED_TAGS: {{ join "," .Values.externalManagedTags | quote }}
  HAWSER_FEATURE_GATES: {{ join "," $gates | quote }}
  {{- if .Values.enableCARM }}
  HAWSER_ENABLE_CARM: "true"
  HAWSER_ROLE_MAP_NAMESPACE: {{ quote $maps }}
  {{- end }}
watchedRules:
  - { apiGroups: [aga.k8s.aws], resources: [globalaccelerators], verbs: [get, list, watch, patch] }
  - { apiGroups: [aga.k8s.aws], resources: [globalaccelerators/status], verbs: [patch] }
  - { apiGroups: [aga.hawser.dev], resources: [endpointgroupbindings], verbs: [get, list, watch, patch] }
  - { apiGroups: [aga.hawser.dev], resources: [endpointgroupbindings/status], verbs: [patch] }
  - { apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [get, list, watch, create, patch, delete] }
rulesByNamespace:
  "":
    - {{ include "aga-controller.namespaceRule" . }}
    # An endpoint may be in any namespace, and one that could not be seen would be taken for deleted.
    - { apiGroups: [""], resources: [services], verbs: [list, watch] }
    - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch] }
    # Needed even without the Gateway API's CRDs, to see that they are missing.
    - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, referencegrants], verbs: [list, watch] }
    {{- if (.Values.featureGates).IAMRoleSelector }}
    - { apiGroups: [services.k8s.aws], resources: [iamroleselectors], verbs: [list, watch] }
    {{- end }}
  {{- if .Values.enableCARM }}
  {{ quote $maps }}:
    - { apiGroups: [""], resources: [configmaps], resourceNames: [ack-role-account-map, ack-role-team-map], verbs: [list, watch] }
  {{- end }}
alerts:
  - alert: HawserEndpointUnhealthy
    expr: min by (job, namespace, kind, object) (hawser_aga_healthy{ {{- $job }}}) == 0
    for: 5m
    labels: { severity: critical }
    annotations:
      summary: {{`'{{ $labels.kind }} {{ $labels.object }} has an unhealthy endpoint, or none. Its condition Healthy says which.'`}}
  - alert: HawserRegionDrained
    expr: max by (job, namespace, kind, object) (hawser_aga_drained{ {{- $job }}}) == 1
    labels: { severity: info }
    annotations:
      summary: {{`'{{ $labels.kind }} {{ $labels.object }} has a drained region. Its condition Drained says how to end that.'`}}
{{- end }}
