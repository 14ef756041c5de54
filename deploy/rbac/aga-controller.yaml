# All that aga-controller needs. The tests run it with this role and no other.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aga-controller
rules:
  - apiGroups: [aga.k8s.aws]
    resources: [globalaccelerators]
    verbs: [get, list, watch, patch]
  - apiGroups: [aga.k8s.aws]
    resources: [globalaccelerators/status]
    verbs: [patch]
  # A namespace's annotations hold the deletion policy of the objects in it.
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
  # Needed even without the Gateway API CRDs, to see that they are missing.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, referencegrants]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
