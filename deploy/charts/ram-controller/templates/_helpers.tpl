{{- define "ram-controller.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "ram-controller.fullname" -}}
{{- $name := include "ram-controller.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "ram-controller.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "ram-controller.fullname" .) }}
{{- end }}

{{- define "ram-controller.selector" -}}
app.kubernetes.io/name: {{ include "ram-controller.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ram-controller.labels" -}}
{{ include "ram-controller.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "ram-controller.metadata" -}}
name: {{ include "ram-controller.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "ram-controller.labels" . | nindent 2 }}
{{- end }}

{{- define "ram-controller.image" -}}
{{- with .Values.image }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The watched namespaces, separated by commas alone. Empty is all. */}}
{{- define "ram-controller.namespaces" -}}
{{ .Values.watchNamespace | default "" | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{- define "ram-controller.leaseNamespace" -}}
{{ .Values.leaderElection.namespace | default .Release.Namespace }}
{{- end }}

{{/* Releases that split the objects between them must not wait for each other's Lease. */}}
{{- define "ram-controller.lease" -}}
{{- $own := (include "ram-controller.controller" . | fromYaml).lease | default (printf "hawser-%s" .Chart.Name) }}
{{- $isShard := or .Values.watchNamespace .Values.watchSelectors | empty | not }}
{{- .Values.leaderElection.id | default ($isShard | ternary (include "ram-controller.fullname" .) $own) }}
{{- end }}

{{/* Selects this release's series. */}}
{{- define "ram-controller.job" -}}
job="{{ include "ram-controller.fullname" . }}",namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* A namespace's annotations hold the defaults of the objects in it. */}}
{{- define "ram-controller.namespaceRule" -}}
{ apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]
{{- with include "ram-controller.namespaces" . }}, resourceNames: {{ splitList "," . | toJson }}{{ end }} }
{{- end }}
