{{/* What the templates need to know of the controller: its own part, and its credentials. */}}
{{- define "zonalshift-controller.controller" -}}
{{- merge (include "zonalshift-controller.own" . | fromYaml) (include "zonalshift-controller.aws" . | fromYaml) | toYaml }}
{{- end }}

{{- define "zonalshift-controller.aws" -}}
{{- with .Values.aws }}
env:
  AWS_REGION: {{ quote .region }}
  {{- if .credentials.secretName }}
  AWS_SHARED_CREDENTIALS_FILE: {{ printf "/var/run/secrets/aws/%s" .credentials.secretKey | quote }}
  AWS_PROFILE: {{ quote .credentials.profile }}
volumes:
  - { name: aws-credentials, secret: { secretName: {{ quote .credentials.secretName }} } }
volumeMounts:
  - { name: aws-credentials, mountPath: /var/run/secrets/aws, readOnly: true }
  {{- else if .roleArn }}
serviceAccountAnnotations:
  eks.amazonaws.com/role-arn: {{ quote .roleArn }}
# The role is given to a pod only when it starts.
podAnnotations:
  checksum/role: {{ sha256sum .roleArn | quote }}
  {{- else if not (hasKey $.Values.serviceAccount.annotations "eks.amazonaws.com/role-arn") }}
firstNote: |-
  It needs an IAM role with the policy in deploy/iam. Set aws.roleArn for IRSA or, for Pod Identity:

    aws eks create-pod-identity-association --cluster-name {{ $.Values.clusterName | default "CLUSTER" }} --role-arn ROLE \
      --namespace {{ $.Release.Namespace }} --service-account {{ include "zonalshift-controller.serviceAccount" $ }}
    kubectl rollout restart -n {{ $.Release.Namespace }} deploy/{{ include "zonalshift-controller.fullname" $ }}
  {{- end }}
{{- end }}
{{- end }}
