# All that ram-controller needs. The tests run it with this role and no other.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ram-controller
rules:
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares, resourceshareaccepters]
    verbs: [get, list, watch, patch]
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares/status, resourceshareaccepters/status]
    verbs: [patch]
  # A namespace's annotations hold the deletion policy and region of the objects in it.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
