$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
definitions:
  text: { type: string }
  switch: { type: boolean }
  map: { type: object }
  texts: { type: object, additionalProperties: { type: string } }
  items: { type: array, items: { type: object } }
  named: { type: array, items: { type: object, required: [name] } }
  words: { type: array, items: { type: string } }
  duration: { type: string, pattern: "^([0-9.]+ ?[a-zA-Z]+ ?)*$" }
properties:
  global: { $ref: "#/definitions/map" }
  enabled: { $ref: "#/definitions/switch", description: For a parent chart's condition }
  image:
    type: object
    additionalProperties: false
    properties:
      repository: { type: string, minLength: 1 }
      tag: { $ref: "#/definitions/text" }
      digest: { type: string, pattern: "^(sha256:[0-9a-f]{64})?$" }
      pullPolicy: { enum: [Always, IfNotPresent, Never] }
  imagePullSecrets: { $ref: "#/definitions/named" }
  nameOverride: { $ref: "#/definitions/text" }
  fullnameOverride: { $ref: "#/definitions/text" }
  clusterName: { type: string }
  dryRun: { $ref: "#/definitions/switch" }
  claimFrom: { type: string }
  drift: { enum: [repair, report] }
  deletionPolicy: { enum: [delete, retain] }
  protect:
    type: object
    additionalProperties: false
    properties:
      admissionPolicy: { $ref: "#/definitions/switch" }
  sweepInterval: { $ref: "#/definitions/duration" }
  log:
    type: object
    additionalProperties: false
    properties:
      level: { enum: [debug, info, warn, error] }
      format: { enum: [json, text] }
  leaderElection:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      namespace: { $ref: "#/definitions/text" }
      id: { $ref: "#/definitions/text" }
  replicaCount: { type: integer, minimum: 0 }
  serviceAccount:
    type: object
    additionalProperties: false
    properties:
      create: { $ref: "#/definitions/switch" }
      name: { $ref: "#/definitions/text" }
      annotations: { $ref: "#/definitions/texts" }
  rbac:
    type: object
    additionalProperties: false
    properties:
      create: { $ref: "#/definitions/switch" }
  resources:
    type: object
    additionalProperties: false
    properties:
      requests: { $ref: "#/definitions/map" }
      limits: { $ref: "#/definitions/map" }
  podLabels: { $ref: "#/definitions/texts" }
  podAnnotations: { $ref: "#/definitions/texts" }
  podSecurityContext: { $ref: "#/definitions/map" }
  securityContext: { $ref: "#/definitions/map" }
  nodeSelector: { $ref: "#/definitions/texts" }
  tolerations: { $ref: "#/definitions/items" }
  affinity: { $ref: "#/definitions/map" }
  topologySpreadConstraints: { $ref: "#/definitions/items" }
  priorityClassName: { $ref: "#/definitions/text" }
  extraEnv: { $ref: "#/definitions/named" }
  extraArgs: { $ref: "#/definitions/words" }
  extraVolumes: { $ref: "#/definitions/named" }
  extraVolumeMounts: { $ref: "#/definitions/named" }
  podDisruptionBudget:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      maxUnavailable: { type: [integer, string] }
      minAvailable: { type: [integer, string] }
  serviceMonitor:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      interval: { $ref: "#/definitions/duration" }
      labels: { $ref: "#/definitions/texts" }
  prometheusRule:
    type: object
    additionalProperties: false
    properties:
      enabled: { $ref: "#/definitions/switch" }
      labels: { $ref: "#/definitions/texts" }
