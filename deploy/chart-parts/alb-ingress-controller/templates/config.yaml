{{- if not .Values.stackit.existingConfigMap -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hawser.metadata" . | nindent 2 }}
data:
  cloud.yaml: |
    {{- include "hawser.cloudConfig" . | nindent 4 }}
{{- end }}
