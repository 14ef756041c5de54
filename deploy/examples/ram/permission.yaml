# A narrower permission than the default, and a share that follows its versions.
apiVersion: ram.services.k8s.aws/v1alpha1
kind: Permission
metadata:
  name: allocate-only
spec:
  name: allocate-only
  resourceType: ec2:IpamPool
  policyTemplate: |
    {"Effect": "Allow", "Action": ["ec2:AllocateIpamPoolCidr", "ec2:GetIpamPoolCidrs"]}
---
apiVersion: ram.services.k8s.aws/v1alpha1
kind: ResourceShare
metadata:
  name: partner-pool
spec:
  name: partner-pool
  resourceARNs:
    - arn:aws:ec2::111111111111:ipam-pool/ipam-pool-0b2
  permissionRefs:
    - from:
        name: allocate-only
