# All that ram-controller needs, unless it exports fields. The tests run it with this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ram-controller
rules:
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares, resourceshareaccepters, permissions]
    verbs: [get, list, watch, patch]
  - apiGroups: [ram.services.k8s.aws]
    resources: [resourceshares/status, resourceshareaccepters/status, permissions/status]
    verbs: [patch]
  # A namespace's annotations hold the account, region and deletion policy of the objects in it.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ack-role-account-map, ack-role-team-map]
    verbs: [list, watch]
  - apiGroups: [services.k8s.aws]
    resources: [iamroleselectors]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
