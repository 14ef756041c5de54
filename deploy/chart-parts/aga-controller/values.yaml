# Required. It tells this cluster's accelerators from those of others in the account.
clusterName: ""

# Namespaces to watch, separated by commas. Default: all.
watchNamespace: ""

# A label selector for the GlobalAccelerators to serve.
watchSelectors: ""

defaultTags: {}

# Keys of tags that another tool manages.
externalManagedTags: []
