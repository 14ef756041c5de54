properties:
  watchNamespace: { $ref: "#/definitions/text" }
  watchSelectors: { $ref: "#/definitions/text" }
  resourceTags: { $ref: "#/definitions/words" }
  externalManagedTags: { $ref: "#/definitions/words" }
  enableCARM: { $ref: "#/definitions/switch" }
  roleMapNamespace: { $ref: "#/definitions/text" }
  featureGates: { type: object, additionalProperties: { type: boolean } }
  resourceRefKinds:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [apiVersion, kind, resource]
      properties:
        apiVersion: { type: string, pattern: "^[a-z0-9.-]+/[a-z0-9]+$" }
        kind: { type: string, pattern: "^[A-Za-z0-9]+$" }
        resource: { type: string, pattern: "^[a-z0-9]+$" }
        service: { type: string, pattern: "^[a-z0-9-]+$" }
  configMaps:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      admissionPolicy: { $ref: "#/definitions/switch" }
  enableFieldExport: { $ref: "#/definitions/switch" }
  enableCrossNamespace: { $ref: "#/definitions/switch" }
  enableNamespaceEndpoints: { $ref: "#/definitions/switch" }
  reconcile:
    type: object
    additionalProperties: false
    properties:
      resources: { type: array, items: { enum: [ResourceShare, ResourceShareAccepter, Permission] } }
      # From here on, ACK's.
      defaultMaxConcurrentSyncs: { type: integer, minimum: 1 }
      resourceMaxConcurrentSyncs: { $ref: "#/definitions/map" }
      defaultResyncPeriod: { type: integer }
      resourceResyncPeriods: { $ref: "#/definitions/map" }
  installScope: { enum: [cluster, namespace] }
  image:
    properties:
      pullSecrets: { $ref: "#/definitions/words" }
  log:
    properties:
      enable_development_logging: { $ref: "#/definitions/switch" }
  aws:
    properties:
      endpoint_url: { $ref: "#/definitions/text" }
      identity_endpoint_url: { $ref: "#/definitions/text" }
      allow_unsafe_aws_endpoint_urls: { $ref: "#/definitions/switch" }
  metrics:
    type: object
    additionalProperties: false
    properties:
      service:
        type: object
        additionalProperties: false
        properties:
          create: { $ref: "#/definitions/switch" }
          type: { const: ClusterIP }
  role:
    type: object
    additionalProperties: false
    properties:
      labels: { type: object, maxProperties: 0 }
  deployment:
    type: object
    additionalProperties: false
    properties:
      replicas: { type: integer, minimum: 0 }
      annotations: { $ref: "#/definitions/texts" }
      labels: { $ref: "#/definitions/texts" }
      nodeSelector: { $ref: "#/definitions/texts" }
      tolerations: { $ref: "#/definitions/items" }
      affinity: { $ref: "#/definitions/map" }
      priorityClassName: { $ref: "#/definitions/text" }
      extraVolumes: { $ref: "#/definitions/named" }
      extraVolumeMounts: { $ref: "#/definitions/named" }
      extraEnvVars: { $ref: "#/definitions/named" }
      # Only their defaults are supported.
      containerPort: { const: 8080 }
      hostNetwork: { const: false }
      dnsPolicy: { const: ClusterFirst }
      strategy: { type: object, maxProperties: 0 }
