properties:
  crds:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      skip: { $ref: "#/definitions/words" }
