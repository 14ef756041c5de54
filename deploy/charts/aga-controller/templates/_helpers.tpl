{{- define "aga-controller.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "aga-controller.fullname" -}}
{{- $name := include "aga-controller.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "aga-controller.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "aga-controller.fullname" .) }}
{{- end }}

{{- define "aga-controller.selector" -}}
app.kubernetes.io/name: {{ include "aga-controller.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "aga-controller.labels" -}}
{{ include "aga-controller.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "aga-controller.metadata" -}}
name: {{ include "aga-controller.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "aga-controller.labels" . | nindent 2 }}
{{- end }}

{{- define "aga-controller.image" -}}
{{- with .Values.image }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The watched namespaces, separated by commas alone. Empty is all. */}}
{{- define "aga-controller.namespaces" -}}
{{ .Values.watchNamespace | default "" | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{- define "aga-controller.leaseNamespace" -}}
{{ .Values.leaderElection.namespace | default .Release.Namespace }}
{{- end }}

{{/* Releases that split the objects between them must not wait for each other's Lease. */}}
{{- define "aga-controller.lease" -}}
{{- $own := (include "aga-controller.controller" . | fromYaml).lease | default (printf "hawser-%s" .Chart.Name) }}
{{- $isShard := or .Values.watchNamespace .Values.watchSelectors | empty | not }}
{{- .Values.leaderElection.id | default ($isShard | ternary (include "aga-controller.fullname" .) $own) }}
{{- end }}

{{/* Selects this release's series. */}}
{{- define "aga-controller.job" -}}
job="{{ include "aga-controller.fullname" . }}",namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* A namespace's annotations hold the defaults of the objects in it. */}}
{{- define "aga-controller.namespaceRule" -}}
{ apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]
{{- with include "aga-controller.namespaces" . }}, resourceNames: {{ splitList "," . | toJson }}{{ end }} }
{{- end }}
