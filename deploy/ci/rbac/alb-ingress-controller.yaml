# What `alb-ingress-controller plan` reads. Map your CI's identity to the group hawser-plan.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-plan-alb
rules:
  - { apiGroups: [""], resources: [namespaces], verbs: [get] }
  - { apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses], verbs: [list] }
  - { apiGroups: [""], resources: [namespaces, nodes, services], verbs: [list] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, gateways, listenersets, httproutes, referencegrants], verbs: [list] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [gateways.gateway.networking.k8s.io], verbs: [get] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [alb-ingress-controller-responder], verbs: [list] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
  # It reads the certificates that Ingresses name. RBAC cannot leave out the keys, or other Secrets.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hawser-plan-alb
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hawser-plan-alb }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: hawser-plan }
