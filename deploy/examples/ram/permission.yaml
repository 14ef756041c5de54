# A narrower permission than the default, and a share that follows its versions.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: Permission
metadata:
  name: read-ranges
spec:
  name: read-ranges
  resourceType: ec2:PrefixList
  policyTemplate: |
    {"Effect": "Allow", "Action": ["ec2:DescribeManagedPrefixLists", "ec2:GetManagedPrefixListEntries"]}
---
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShare
metadata:
  name: partner-ranges
spec:
  name: partner-ranges
  resourceARNs:
    - arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0b2
  permissionRefs:
    - from:
        name: read-ranges
