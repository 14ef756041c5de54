# Puts the ARN of the share in share.yaml into a ConfigMap. It needs --enable-field-export.
apiVersion: v1
kind: ConfigMap
metadata:
  name: network
---
apiVersion: services.k8s.aws/v1alpha1
kind: FieldExport
metadata:
  name: office-ranges
spec:
  from:
    resource: {group: ram.services.k8s.aws, kind: ResourceShare, name: office-ranges}
    path: .status.ackResourceMetadata.arn
  to: {kind: configmap, name: network, key: SHARE_ARN}
