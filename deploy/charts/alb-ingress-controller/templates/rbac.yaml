{{- $controller := include "alb-ingress-controller.controller" . | fromYaml }}
{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set (include "alb-ingress-controller.metadata" . | fromYaml) "name" (include "alb-ingress-controller.serviceAccount" .) | toYaml | nindent 2 }}
  {{- with merge (dict) .Values.serviceAccount.annotations ($controller.serviceAccountAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $events := dict "apiGroups" (list "events.k8s.io") "resources" (list "events") "verbs" (list "create") }}
{{- $watched := append $controller.watchedRules $events }}
{{- $namespaces := include "alb-ingress-controller.namespaces" . | splitList "," | compact }}

{{- /* Rules by namespace. Those under "" hold in the whole cluster. */}}
{{- $rules := merge (dict) ($controller.rulesByNamespace | default dict) }}
{{- /* The UID of kube-system tells this cluster from a copy, and a CRD that is being deleted must delete nothing in the cloud. */}}
{{- $reads := list (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "get") "resourceNames" (list "kube-system")) }}
{{- $crds := list }}
{{- range .Files.Get "files/crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" | compact }}{{ $crds = append $crds (fromYaml .).metadata.name }}{{ end }}
{{- with $crds }}
{{- $reads = append $reads (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "verbs" (list "get") "resourceNames" .) }}
{{- end }}
{{- $_ := set $rules "" (concat (get $rules "" | default list) $reads) }}
{{- range $namespaces | default (list "") }}
{{- $_ := set $rules . (concat (get $rules . | default list) $watched) }}
{{- end }}
{{- if .Values.leaderElection.enabled }}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $create := merge (dict "verbs" (list "create")) $leases }}
{{- $renew := merge (dict "verbs" (list "get" "update") "resourceNames" (list (include "alb-ingress-controller.lease" .))) $leases }}
{{- $namespace := include "alb-ingress-controller.leaseNamespace" . }}
{{- $_ := set $rules $namespace (concat (get $rules $namespace | default list) (list $create $renew)) }}
{{- end }}

{{- /* With the release's namespace in it, so that releases of one name in two namespaces do not collide. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "alb-ingress-controller.fullname" .) }}
{{- range $namespace, $granted := $rules }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "alb-ingress-controller.labels" $ | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $granted }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "alb-ingress-controller.serviceAccount" $ | quote }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
{{- end }}
