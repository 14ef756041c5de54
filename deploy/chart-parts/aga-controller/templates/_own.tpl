{{- define "hawser.own" -}}
examples: deploy/examples/aga
protected: { apiGroups: [aga.k8s.aws], resources: [globalaccelerators] }
env:
  {{- $tags := list }}
  {{- range $key, $value := .Values.defaultTags }}{{ $tags = append $tags (printf "%s=%s" $key $value) }}{{ end }}
  HAWSER_DEFAULT_TAGS: {{ join "," $tags | quote }}
  HAWSER_EXTERNAL_MANAGED_TAGS: {{ join "," .Values.externalManagedTags | quote }}
watchedRules:
  - { apiGroups: [aga.k8s.aws], resources: [globalaccelerators], verbs: [get, list, watch, patch] }
  - { apiGroups: [aga.k8s.aws], resources: [globalaccelerators/status], verbs: [patch] }
rulesByNamespace:
  "":
    - {{ include "hawser.namespaceRule" . }}
    # An endpoint may be in any namespace, and one that could not be seen would be taken for deleted.
    - { apiGroups: [""], resources: [services], verbs: [list, watch] }
    - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch] }
    # Needed even without the Gateway API's CRDs, to see that they are missing.
    - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, referencegrants], verbs: [list, watch] }
{{- end }}
