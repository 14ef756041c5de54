# Takes on a share that exists, and fills in the spec from it.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShare
metadata:
  name: legacy-ranges
  annotations:
    services.k8s.aws/adoption-policy: adopt
    services.k8s.aws/adoption-fields: '{"name": "legacy-ranges"}'
    services.k8s.aws/deletion-policy: retain
