# Starts a shift. Edit the duration to extend it, and delete the object to cancel it.
apiVersion: zonalshift.hawser.dev/v1alpha1
kind: ZonalShift
metadata:
  name: leave-1a
spec:
  resourceArn: arn:aws:eks:us-east-1:111122223333:cluster/shop
  awayFrom: us-east-1a
  duration: 1h30m
  comment: Packet loss in us-east-1a
