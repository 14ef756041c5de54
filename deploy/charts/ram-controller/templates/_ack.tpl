{{/* Folds ACK's values into ours. Every template causes this, so it must be safe to repeat. */}}
{{- define "ram-controller.foldAckValues" -}}
{{- $values := .Values }}
{{- if contains "aws-controllers-k8s" $values.image.repository }}
{{- fail "image.repository names ACK's image; name Hawser's, and remove ACK's image.tag" }}
{{- end }}
{{- $deployment := $values.deployment | default dict }}
{{- range $theirs, $ours := dict "replicas" "replicaCount" "priorityClassName" "priorityClassName" }}
{{- if hasKey $deployment $theirs }}{{ $_ := set $values $ours (get $deployment $theirs) }}{{ end }}
{{- end }}
{{- range $theirs, $ours := dict "annotations" "podAnnotations" "labels" "podLabels" "nodeSelector" "nodeSelector" "affinity" "affinity" }}
{{- $_ := merge (get $values $ours) (get $deployment $theirs | default dict) }}
{{- end }}
{{- range $theirs, $ours := dict "tolerations" "tolerations" "extraVolumes" "extraVolumes" "extraVolumeMounts" "extraVolumeMounts" "extraEnvVars" "extraEnv" }}
{{- $_ := set $values $ours (concat (get $values $ours) (get $deployment $theirs | default list) | uniq) }}
{{- end }}
{{- range $values.image.pullSecrets }}
{{- $_ := set $values "imagePullSecrets" (append $values.imagePullSecrets (dict "name" .) | uniq) }}
{{- end }}
{{- with $values.installScope }}
{{- $_ := set $values "watchNamespace" (eq . "namespace" | ternary ($values.watchNamespace | default $.Release.Namespace) "") }}
{{- end }}
{{- if $values.log.enable_development_logging }}{{ $_ := set $values.log "format" "text" }}{{ end }}
{{- end }}
