{{/* What the templates need to know of the controller. */}}
{{- define "hawser.controller" -}}
{{ include "hawser.own" . }}
{{- end }}
