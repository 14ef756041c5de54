properties:
  clusterName: { type: string, minLength: 1 }
  watchNamespace: { $ref: "#/definitions/text" }
  watchSelectors: { $ref: "#/definitions/text" }
  defaultTags: { $ref: "#/definitions/texts" }
  externalManagedTags: { $ref: "#/definitions/words" }
