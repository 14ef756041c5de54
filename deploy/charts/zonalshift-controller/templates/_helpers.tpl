{{- define "zonalshift-controller.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "zonalshift-controller.fullname" -}}
{{- $name := include "zonalshift-controller.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "zonalshift-controller.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "zonalshift-controller.fullname" .) }}
{{- end }}

{{- define "zonalshift-controller.selector" -}}
app.kubernetes.io/name: {{ include "zonalshift-controller.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "zonalshift-controller.labels" -}}
{{ include "zonalshift-controller.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "zonalshift-controller.metadata" -}}
name: {{ include "zonalshift-controller.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "zonalshift-controller.labels" . | nindent 2 }}
{{- end }}

{{- define "zonalshift-controller.image" -}}
{{- with .Values.image }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The watched namespaces, separated by commas alone. Empty is all. */}}
{{- define "zonalshift-controller.namespaces" -}}
{{ .Values.watchNamespace | default "" | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{- define "zonalshift-controller.leaseNamespace" -}}
{{ .Values.leaderElection.namespace | default .Release.Namespace }}
{{- end }}

{{/* Releases that split the objects between them must not wait for each other's Lease. */}}
{{- define "zonalshift-controller.lease" -}}
{{- $own := (include "zonalshift-controller.controller" . | fromYaml).lease | default (printf "hawser-%s" .Chart.Name) }}
{{- $isShard := or .Values.watchNamespace .Values.watchSelectors | empty | not }}
{{- .Values.leaderElection.id | default ($isShard | ternary (include "zonalshift-controller.fullname" .) $own) }}
{{- end }}

{{/* Selects this release's series. */}}
{{- define "zonalshift-controller.job" -}}
job="{{ include "zonalshift-controller.fullname" . }}",namespace="{{ .Release.Namespace }}"
{{- end }}

{{/* A namespace's annotations hold the defaults of the objects in it. */}}
{{- define "zonalshift-controller.namespaceRule" -}}
{ apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]
{{- with include "zonalshift-controller.namespaces" . }}, resourceNames: {{ splitList "," . | toJson }}{{ end }} }
{{- end }}
