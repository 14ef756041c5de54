# For Pod Identity, associate the role with the service account and leave roleArn empty.
aws:
  # Default: the one that EKS gives the pod with its role.
  region: ""
  # For IRSA.
  roleArn: ""
  # Outside EKS: a Secret with an AWS credentials file.
  credentials:
    secretName: ""
    secretKey: credentials
    profile: default
