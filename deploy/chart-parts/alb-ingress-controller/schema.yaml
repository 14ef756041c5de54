definitions:
  uuid: { type: string, pattern: "^([0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})?$" }
properties:
  stackit:
    type: object
    additionalProperties: false
    properties:
      projectId: { $ref: "#/definitions/uuid" }
      region: { type: string, pattern: "^[a-zA-Z0-9-]{0,63}$" }
      networkId: { $ref: "#/definitions/uuid" }
      extraLabels: { $ref: "#/definitions/texts" }
      apiEndpoints:
        type: object
        additionalProperties: false
        properties:
          applicationLoadBalancerApi: { $ref: "#/definitions/text" }
          applicationLoadBalancerCertificateApi: { $ref: "#/definitions/text" }
      existingConfigMap: { $ref: "#/definitions/text" }
      credentials:
        type: object
        additionalProperties: false
        properties:
          existingSecret: { $ref: "#/definitions/text" }
          secretKey: { $ref: "#/definitions/text" }
      workloadIdentity:
        type: object
        additionalProperties: false
        properties:
          serviceAccountEmail: { $ref: "#/definitions/text" }
          audience: { $ref: "#/definitions/text" }
  watchSelectors: { $ref: "#/definitions/text" }
  legacyClassAnnotation: { $ref: "#/definitions/switch" }
  defaultClass: { $ref: "#/definitions/switch" }
  exclusiveHosts: { $ref: "#/definitions/switch" }
  clusterName: { pattern: "^([a-zA-Z0-9]([a-zA-Z0-9._-]{0,61}[a-zA-Z0-9])?)?$" }
  gatewayApi:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
  responder:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      replicaCount: { type: integer, minimum: 1 }
      resources: { $ref: "#/properties/resources" }
  nodePortServices:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      admissionPolicy: { $ref: "#/definitions/switch" }
