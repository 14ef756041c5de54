# What `ram-controller plan` and `export` read. Map your CI's identity to the group hawser-plan.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-plan-ram
rules:
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list] }
  - { apiGroups: [ram.services.k8s.aws], resources: [resourceshares, resourceshareaccepters, permissions], verbs: [list] }
  # The role maps, and those that accepters keep. Add each kind of the chart's resourceRefKinds too.
  - { apiGroups: [""], resources: [configmaps], verbs: [list] }
  - { apiGroups: [services.k8s.aws], resources: [iamroleselectors], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hawser-plan-ram
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hawser-plan-ram }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: hawser-plan }
