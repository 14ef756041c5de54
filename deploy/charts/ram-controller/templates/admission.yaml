{{- $given := .Values.configMaps | default dict }}
{{- if and (dig "enabled" true $given) (dig "admissionPolicy" true $given) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- $name := printf "%s.%s" (include "ram-controller.fullname" .) .Release.Namespace }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "ram-controller.serviceAccount" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "ram-controller.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- /* A FieldExport writes to a ConfigMap that somebody else made. */}}
      - { apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, DELETE{{ if not .Values.enableFieldExport }}, UPDATE{{ end }}] }
  matchConditions:
    - name: controller
      expression: {{ printf "request.userInfo.username == %q" $user | quote }}
  validations:
    - message: {{ .Chart.Name }} may write only its own ConfigMaps
      reason: Forbidden
      expression: >-
        [dyn(object), dyn(oldObject)].all(o, o == null || (has(o.metadata.labels) &&
        o.metadata.labels[?'app.kubernetes.io/managed-by'].orValue('') == 'ram-controller'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "ram-controller.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end }}
