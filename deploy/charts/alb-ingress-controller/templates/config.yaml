{{- if not .Values.stackit.existingConfigMap -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "alb-ingress-controller.metadata" . | nindent 2 }}
data:
  cloud.yaml: |
    {{- include "alb-ingress-controller.cloudConfig" . | nindent 4 }}
{{- end }}
