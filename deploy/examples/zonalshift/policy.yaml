# Keeps the cluster out of whichever zone ARC shifts it away from.
apiVersion: zonalshift.hawser.dev/v1alpha1
kind: ZonalShiftPolicy
metadata:
  name: shop
spec:
  resourceArns:
    - arn:aws:eks:us-east-1:111122223333:cluster/shop
