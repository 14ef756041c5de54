# All that zonalshift-controller needs. The tests run it with this role and no other.
# It can delete nothing, and can neither read nor evict a pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zonalshift-controller
rules:
  - apiGroups: [zonalshift.hawser.dev]
    resources: [zonalshiftpolicies, zonalshifts, zonalautoshifts]
    verbs: [get, list, watch, patch]
  - apiGroups: [zonalshift.hawser.dev]
    resources: [zonalshiftpolicies/status, zonalshifts/status, zonalautoshifts/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [get, list, watch, patch]
  # Their Drifted condition says when it is safe to release a pool's nodes.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
