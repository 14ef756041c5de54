stackit:
  projectId: 00000000-0000-4000-8000-000000000001
  region: eu01
  networkId: 00000000-0000-4000-8000-000000000002
  credentials:
    existingSecret: stackit-key
