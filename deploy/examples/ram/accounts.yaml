# One controller for two accounts. Each namespace names its account, and the map names the role there.
apiVersion: v1
kind: Namespace
metadata:
  name: ack-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ack-role-account-map
  namespace: ack-system
data:
  "111111111111": arn:aws:iam::111111111111:role/ram-owner
  "222222222222": arn:aws:iam::222222222222:role/ram-receiver
---
apiVersion: v1
kind: Namespace
metadata:
  name: owner
  annotations:
    services.k8s.aws/owner-account-id: "111111111111"
---
apiVersion: v1
kind: Namespace
metadata:
  name: receiver
  annotations:
    services.k8s.aws/owner-account-id: "222222222222"
