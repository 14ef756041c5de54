# Lets AWS shift the cluster away from an impaired zone. AWS then also does so for practice, once a week.
apiVersion: zonalshift.hawser.dev/v1alpha1
kind: ZonalAutoshift
metadata:
  name: shop
spec:
  resourceArn: arn:aws:eks:us-east-1:111122223333:cluster/shop
  practiceRun:
    outcomeAlarms:
      - arn:aws:cloudwatch:us-east-1:111122223333:alarm:shop-errors
    allowedWindows:
      - Tue:09:00-Tue:16:00
