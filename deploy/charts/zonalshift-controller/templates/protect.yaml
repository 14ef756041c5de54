{{- if and (dig "admissionPolicy" true (.Values.protect | default dict)) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- $name := printf "protect.%s.%s" (include "zonalshift-controller.fullname" .) .Release.Namespace -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "zonalshift-controller.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {{ merge (dict "apiVersions" (list "*") "operations" (list "DELETE")) (include "zonalshift-controller.controller" . | fromYaml).protected | toJson }}
  validations:
    - message: it has the annotation hawser.dev/protect; remove that first
      reason: Forbidden
      expression: oldObject.metadata.?annotations[?'hawser.dev/protect'].orValue('false').trim().lowerAscii() == 'false'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "zonalshift-controller.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end }}
