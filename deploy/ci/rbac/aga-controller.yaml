# What `aga-controller plan` and `export` read. Map your CI's identity to the group hawser-plan.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-plan-aga
rules:
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list] }
  - { apiGroups: [aga.k8s.aws], resources: [globalaccelerators], verbs: [list] }
  - { apiGroups: [aga.hawser.dev], resources: [endpointgroupbindings], verbs: [list] }
  - { apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [list] }
  - { apiGroups: [""], resources: [services], verbs: [list] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, referencegrants], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hawser-plan-aga
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hawser-plan-aga }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: hawser-plan }
