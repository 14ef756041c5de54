# Apply this where the controller acts as the receiver, account 222222222222.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShareAccepter
metadata:
  name: office-ranges
spec:
  # Put your share's ARN here: `kubectl get resourceshare` shows it to the owner.
  shareARN: arn:aws:ram:eu-west-1:111111111111:resource-share/00000000-0000-4000-8000-000000000001
