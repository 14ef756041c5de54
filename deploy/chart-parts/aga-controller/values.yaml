# Required. It tells this cluster's accelerators from those of others in the account.
clusterName: ""

# Namespaces to watch, separated by commas. Default: all.
watchNamespace: ""

# A label selector for the objects to serve.
watchSelectors: ""

defaultTags: {}

# Keys of tags that another tool manages.
externalManagedTags: []

# Let a namespace's annotation choose a role from the role maps.
enableCARM: false

# Where the role maps are. Default: the release's namespace.
roleMapNamespace: ""

# Such as EnableDefaultTagsLowPriority: true, or ACK's gates for roles.
featureGates: {}
