properties:
  clusterName: { type: string, minLength: 1 }
  watchNamespace: { $ref: "#/definitions/text" }
  watchSelectors: { $ref: "#/definitions/text" }
  defaultTags: { $ref: "#/definitions/texts" }
  externalManagedTags: { $ref: "#/definitions/words" }
  enableCARM: { $ref: "#/definitions/switch" }
  roleMapNamespace: { $ref: "#/definitions/text" }
  featureGates: { type: object, additionalProperties: { type: boolean } }
