{{- $nodePorts := include "alb-ingress-controller.nodePortServices" . | fromYaml }}
{{- if and $nodePorts.enabled $nodePorts.admissionPolicy (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- $name := printf "%s.%s" (include "alb-ingress-controller.fullname" .) .Release.Namespace }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "alb-ingress-controller.serviceAccount" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "alb-ingress-controller.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE, DELETE] }
      - { apiGroups: [discovery.k8s.io], apiVersions: [v1], resources: [endpointslices], operations: [CREATE, UPDATE, DELETE] }
  matchConditions:
    - name: controller
      expression: {{ printf "request.userInfo.username == %q" $user | quote }}
  variables:
    - name: objects
      expression: "[dyn(object), dyn(oldObject)].filter(o, o != null)"
  validations:
    - message: {{ .Chart.Name }} may write only its own NodePort Services
      reason: Forbidden
      expression: >-
        request.resource.resource != 'services' || variables.objects.all(o,
        o.metadata.name.matches('-alb-[0-9a-f]{8}$') && has(o.metadata.labels) && 'hawser.dev/node-ports-for' in o.metadata.labels)
    - message: {{ .Chart.Name }} may make only plain NodePort Services
      reason: Forbidden
      expression: >-
        request.resource.resource != 'services' || object == null ||
        (dyn(object).spec.type == 'NodePort' && !has(dyn(object).spec.externalIPs))
    - message: {{ .Chart.Name }} may write only the EndpointSlices of its own Services
      reason: Forbidden
      expression: >-
        request.resource.resource != 'endpointslices' || variables.objects.all(o, has(o.metadata.labels) &&
        o.metadata.labels[?'endpointslice.kubernetes.io/managed-by'].orValue('') == 'alb-ingress-controller.hawser.dev' &&
        o.metadata.labels[?'kubernetes.io/service-name'].orValue('').matches('-alb-[0-9a-f]{8}$'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "alb-ingress-controller.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end }}
