{{- $responder := include "alb-ingress-controller.responder" . | fromYaml }}
{{- if $responder.enabled }}
{{- $values := .Values }}
{{- /* Under a name of its own, so that nothing which selects the controller's pods selects these. */}}
{{- $selector := include "alb-ingress-controller.selector" . | fromYaml }}
{{- $_ := set $selector "app.kubernetes.io/name" (include "alb-ingress-controller.name" . | trunc 53 | trimSuffix "-" | printf "%s-responder") }}
{{- $labels := merge (dict) $selector (include "alb-ingress-controller.labels" . | fromYaml) }}
{{- $metadata := dict "name" $responder.name "namespace" .Release.Namespace "labels" $labels | toYaml | nindent 2 -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata }}
---
# The controller writes each load balancer's rules into it.
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata }}
{{- if $values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $responder.name }}], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $responder.name }} }
subjects:
  - { kind: ServiceAccount, name: {{ quote $responder.name }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata }}
spec:
  # Where it may, the controller opens a node port only for a load balancer that needs one.
  type: {{ (include "alb-ingress-controller.nodePortServices" . | fromYaml).enabled | ternary "ClusterIP" "NodePort" }}
  selector: {{ toJson $selector }}
  ports:
    {{- range untilStep 8100 8116 1 }}
    - { name: http-{{ . }}, port: {{ . }} }
    {{- end }}
{{- if gt (int $responder.replicaCount) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ toJson $selector }} }
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata }}
spec:
  replicas: {{ int $responder.replicaCount }}
  selector: { matchLabels: {{ toJson $selector }} }
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      serviceAccountName: {{ quote $responder.name }}
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: {{ toJson $selector }} }
      {{- range $field, $value := dict
        "imagePullSecrets" $values.imagePullSecrets
        "nodeSelector" $values.nodeSelector
        "priorityClassName" $values.priorityClassName
        "securityContext" $values.podSecurityContext
        "tolerations" $values.tolerations
      }}
      {{- with $value }}{{ dict $field . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      containers:
        - name: responder
          image: {{ include "alb-ingress-controller.image" . | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [responder]
          env:
            - { name: HAWSER_RESPONDER, value: {{ printf "%s/%s" .Release.Namespace $responder.name | quote }} }
            - { name: HAWSER_METRICS_ADDR, value: "0" }
            - { name: HAWSER_LOG_LEVEL, value: {{ quote $values.log.level }} }
            - { name: HAWSER_LOG_FORMAT, value: {{ quote $values.log.format }} }
          ports:
            - { name: health, containerPort: 8081 }
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $field, $value := dict "resources" $responder.resources "securityContext" $values.securityContext }}
          {{- with $value }}{{ dict $field . | toYaml | nindent 10 }}{{ end }}
          {{- end }}
{{- end }}
