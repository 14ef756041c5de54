# What --enable-field-export needs beside the controller's own role. It can read and change any
# secret whose name it is told, though it lists none.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ram-controller-field-export
rules:
  - apiGroups: [services.k8s.aws]
    resources: [fieldexports]
    verbs: [get, list, watch, patch]
  - apiGroups: [services.k8s.aws]
    resources: [fieldexports/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, patch]
