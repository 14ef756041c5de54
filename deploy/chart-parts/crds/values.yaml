# The CRDs are upgraded with the chart, and stay after an uninstall or a prune.
crds:
  enabled: true
  # Names of those that another chart is to keep.
  skip: []
