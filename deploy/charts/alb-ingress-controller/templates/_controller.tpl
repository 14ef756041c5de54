{{/* What the templates need to know of the controller. */}}
{{- define "alb-ingress-controller.controller" -}}
{{ include "alb-ingress-controller.own" . }}
{{- end }}
