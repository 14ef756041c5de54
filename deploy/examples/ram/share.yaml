# Apply this where the controller acts as the owner, account 111111111111.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShare
metadata:
  name: office-ranges
spec:
  name: office-ranges
  resourceARNs:
    - arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0a1
  principals:
    - "222222222222"
  tags:
    - key: team
      value: network
