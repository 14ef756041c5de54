# Apply this where the controller acts as the receiver, account 222222222222. It may come before the share.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShareAccepter
metadata:
  name: office-ranges
spec:
  from:
    ownerAccountID: "111111111111"
    shareName: office-ranges
  configMapName: office-ranges
