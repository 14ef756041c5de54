{{- $controller := include "ram-controller.controller" . | fromYaml }}
{{- $values := .Values }}
{{- if and (gt (int $values.replicaCount) 1) (not $values.leaderElection.enabled) }}
{{- fail "leaderElection.enabled: two replicas would both write; turn it on, or set replicaCount to 1" }}
{{- end }}
{{- $env := dict
  "HAWSER_CLUSTER_NAME" $values.clusterName
  "HAWSER_DRY_RUN" ($values.dryRun | ternary "true" "")
  "HAWSER_DRIFT" $values.drift
  "HAWSER_DELETION_POLICY" $values.deletionPolicy
  "HAWSER_CLAIM_FROM" ($values.claimFrom | default "")
  "HAWSER_SWEEP_INTERVAL" $values.sweepInterval
  "HAWSER_WATCH_NAMESPACE" (include "ram-controller.namespaces" .)
  "HAWSER_WATCH_SELECTORS" $values.watchSelectors
  "HAWSER_LOG_LEVEL" $values.log.level
  "HAWSER_LOG_FORMAT" $values.log.format
  "HAWSER_LEADER_ELECT" (toString $values.leaderElection.enabled)
  "HAWSER_LEADER_ELECTION_NAMESPACE" (include "ram-controller.leaseNamespace" .)
  "HAWSER_LEADER_ELECTION_ID" (include "ram-controller.lease" .)
}}
{{- $env = merge $env $controller.env }}
{{- range $values.extraEnv }}{{ $_ := unset $env .name }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ram-controller.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $values.replicaCount }}
  {{- if not $values.leaderElection.enabled }}
  # Without a Lease, the old pod must be gone before the new one writes.
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  selector:
    matchLabels:
      {{- include "ram-controller.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ram-controller.labels" . | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $builtIn := merge (dict "kubectl.kubernetes.io/default-container" "controller") ($controller.podAnnotations | default dict) }}
        {{- merge $builtIn $values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "ram-controller.serviceAccount" . | quote }}
      # Each Service would otherwise add variables, and one named hawser could pass for settings.
      enableServiceLinks: false
      {{- $spread := list }}
      {{- range $values.topologySpreadConstraints }}
      {{- $own := dict "labelSelector" (dict "matchLabels" (include "ram-controller.selector" $ | fromYaml)) }}
      {{- $spread = append $spread (hasKey . "labelSelector" | ternary . (merge $own .)) }}
      {{- end }}
      {{- range $field, $value := dict
        "affinity" $values.affinity
        "imagePullSecrets" $values.imagePullSecrets
        "nodeSelector" $values.nodeSelector
        "priorityClassName" $values.priorityClassName
        "securityContext" $values.podSecurityContext
        "tolerations" (concat ($controller.tolerations | default list) $values.tolerations)
        "topologySpreadConstraints" $spread
        "volumes" (concat ($controller.volumes | default list) $values.extraVolumes)
      }}
      {{- with $value }}{{ dict $field . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      containers:
        - name: controller
          image: {{ include "ram-controller.image" . | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          # Settings are variables, so that `plan` and `doctor` have them too when run in the pod.
          env:
            {{- range $name, $value := $env }}
            {{- with $value }}
            - name: {{ $name }}
              value: {{ toString . | replace "$" "$$" | quote }}
            {{- end }}
            {{- end }}
            {{- with $values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: metrics, containerPort: 8080 }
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
          {{- range $field, $value := dict
            "args" $values.extraArgs
            "resources" $values.resources
            "securityContext" $values.securityContext
            "volumeMounts" (concat ($controller.volumeMounts | default list) $values.extraVolumeMounts)
          }}
          {{- with $value }}{{ dict $field . | toYaml | nindent 10 }}{{ end }}
          {{- end }}
{{- with $values.podDisruptionBudget }}
{{- if .enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ram-controller.metadata" $ | nindent 2 }}
spec:
  {{- pick . (hasKey . "minAvailable" | ternary "minAvailable" "maxUnavailable") | toYaml | nindent 2 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ram-controller.selector" $ | nindent 6 }}
{{- end }}
{{- end }}
