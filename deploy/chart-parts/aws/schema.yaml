properties:
  aws:
    type: object
    additionalProperties: false
    properties:
      region: { type: string, pattern: "^([a-z]+(-[a-z]+)+-[0-9]+)?$" }
      roleArn: { type: string, pattern: "^(arn:[a-z-]+:iam::[0-9]{12}:role/.+)?$" }
      credentials:
        type: object
        additionalProperties: false
        properties:
          secretName: { $ref: "#/definitions/text" }
          secretKey: { $ref: "#/definitions/text" }
          profile: { $ref: "#/definitions/text" }
