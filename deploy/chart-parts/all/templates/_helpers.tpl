{{- define "hawser.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "hawser.fullname" -}}
{{- $name := include "hawser.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "hawser.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "hawser.fullname" .) }}
{{- end }}

{{- define "hawser.selector" -}}
app.kubernetes.io/name: {{ include "hawser.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hawser.labels" -}}
{{ include "hawser.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "hawser.metadata" -}}
name: {{ include "hawser.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "hawser.labels" . | nindent 2 }}
{{- end }}

{{- define "hawser.image" -}}
{{- with .Values.image }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The watched namespaces, separated by commas alone. Empty is all. */}}
{{- define "hawser.namespaces" -}}
{{ .Values.watchNamespace | default "" | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{- define "hawser.leaseNamespace" -}}
{{ .Values.leaderElection.namespace | default .Release.Namespace }}
{{- end }}

{{/* Releases that split the objects between them must not wait for each other's Lease. */}}
{{- define "hawser.lease" -}}
{{- $own := (include "hawser.controller" . | fromYaml).lease | default (printf "hawser-%s" .Chart.Name) }}
{{- $isShard := or .Values.watchNamespace .Values.watchSelectors | empty | not }}
{{- .Values.leaderElection.id | default ($isShard | ternary (include "hawser.fullname" .) $own) }}
{{- end }}

{{/* Selects this release's series. */}}
{{- define "hawser.job" -}}
job="{{ include "hawser.fullname" . }}",namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* A namespace's annotations hold the defaults of the objects in it. */}}
{{- define "hawser.namespaceRule" -}}
{ apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]
{{- with include "hawser.namespaces" . }}, resourceNames: {{ splitList "," . | toJson }}{{ end }} }
{{- end }}
