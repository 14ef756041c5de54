{{- define "alb-ingress-controller.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "alb-ingress-controller.fullname" -}}
{{- $name := include "alb-ingress-controller.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "alb-ingress-controller.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "alb-ingress-controller.fullname" .) }}
{{- end }}

{{- define "alb-ingress-controller.selector" -}}
app.kubernetes.io/name: {{ include "alb-ingress-controller.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "alb-ingress-controller.labels" -}}
{{ include "alb-ingress-controller.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "alb-ingress-controller.metadata" -}}
name: {{ include "alb-ingress-controller.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "alb-ingress-controller.labels" . | nindent 2 }}
{{- end }}

{{- define "alb-ingress-controller.image" -}}
{{- with .Values.image }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The watched namespaces, separated by commas alone. Empty is all. */}}
{{- define "alb-ingress-controller.namespaces" -}}
{{ .Values.watchNamespace | default "" | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{- define "alb-ingress-controller.leaseNamespace" -}}
{{ .Values.leaderElection.namespace | default .Release.Namespace }}
{{- end }}

{{/* Releases that split the objects between them must not wait for each other's Lease. */}}
{{- define "alb-ingress-controller.lease" -}}
{{- $own := (include "alb-ingress-controller.controller" . | fromYaml).lease | default (printf "hawser-%s" .Chart.Name) }}
{{- $isShard := or .Values.watchNamespace .Values.watchSelectors | empty | not }}
{{- .Values.leaderElection.id | default ($isShard | ternary (include "alb-ingress-controller.fullname" .) $own) }}
{{- end }}

{{/* Selects this release's series. */}}
{{- define "alb-ingress-controller.job" -}}
job="{{ include "alb-ingress-controller.fullname" . }}",namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* A namespace's annotations hold the defaults of the objects in it. */}}
{{- define "alb-ingress-controller.namespaceRule" -}}
{ apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]
{{- with include "alb-ingress-controller.namespaces" . }}, resourceNames: {{ splitList "," . | toJson }}{{ end }} }
{{- end }}
