# One in each of two zones, so that one is left when a zone fails.
replicaCount: 2

topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
    # Counts only the pods of one rollout, or old pods could make both new ones land in one zone.
    matchLabelKeys: [pod-template-hash]

# The pods tolerate a shift's taint, so that they can always run, but prefer a node without it.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions: [{ key: zonalshift.hawser.dev/shifted, operator: DoesNotExist }]

priorityClassName: system-cluster-critical

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
