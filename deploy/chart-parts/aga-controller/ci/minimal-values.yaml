clusterName: example
