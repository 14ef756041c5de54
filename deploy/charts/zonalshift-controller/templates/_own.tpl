{{- define "zonalshift-controller.own" -}}
{{- $job := include "zonalshift-controller.job" . }}
examples: deploy/examples/zonalshift
protected: { apiGroups: [zonalshift.hawser.dev], resources: [zonalshiftpolicies, zonalshifts, zonalautoshifts] }
tolerations:
  - { key: zonalshift.hawser.dev/shifted, operator: Exists }
# It can delete nothing, and cannot evict a pod.
watchedRules:
  - apiGroups: [zonalshift.hawser.dev]
    resources: [zonalshiftpolicies, zonalshifts, zonalautoshifts]
    verbs: [get, list, watch, patch]
  - apiGroups: [zonalshift.hawser.dev]
    resources: [zonalshiftpolicies/status, zonalshifts/status, zonalautoshifts/status]
    verbs: [patch]
  - { apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list, watch, patch] }
  # Their Drifted condition says when it is safe to release a pool's nodes.
  - { apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch] }
  # For the capacity check, the Pending pods, a rehearsal, and the targets of a ZonalShift. None of them is watched.
  - { apiGroups: [""], resources: [pods, persistentvolumes, services], verbs: [list] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
  - { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list] }
alerts:
  - alert: HawserZonalShiftActive
    expr: max by (job, namespace, policy, zone_id, type) (zonalshift_active{ {{- $job }}}) == 1
    labels: { severity: info }
    annotations:
      summary: {{`'Policy {{ $labels.policy }} is keeping the cluster out of {{ $labels.zone_id }} ({{ $labels.type }}).'`}}
  - alert: HawserZonalShiftPodsPending
    expr: max by (job, namespace, policy) (zonalshift_pending_pods{ {{- $job }}}) > 0
    for: 5m
    labels: { severity: warning }
    annotations:
      summary: {{`'The shift that policy {{ $labels.policy }} follows leaves {{ $value }} pods Pending.'`}}
  - alert: HawserZonalShiftNotEnforced
    expr: |
      max by (job, namespace, policy, reason) (zonalshift_blocked{ {{- $job }}}) == 1
      or max by (job, namespace, policy, state) (zonalshift_nodepools{ {{- $job }},state="Contested"}) > 0
    for: 2m
    labels: { severity: critical }
    annotations:
      summary: {{`'Policy {{ $labels.policy }} cannot hear of a shift, or cannot enforce it: {{ $labels.reason }}{{ $labels.state }}.'`}}
{{- end }}
