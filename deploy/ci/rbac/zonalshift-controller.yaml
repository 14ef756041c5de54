# What `zonalshift-controller plan` and `export` read. Map your CI's identity to the group hawser-plan.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-plan-zonalshift
rules:
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  - { apiGroups: [zonalshift.hawser.dev], resources: [zonalshiftpolicies, zonalshifts, zonalautoshifts], verbs: [list] }
  - { apiGroups: [""], resources: [nodes, pods, persistentvolumes, services], verbs: [list] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list] }
  - { apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hawser-plan-zonalshift
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hawser-plan-zonalshift }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: hawser-plan }
