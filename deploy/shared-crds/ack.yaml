# The two kinds that all ACK controllers share, for a cluster that has never had one. Install them
# with `kubectl create`, which leaves ACK's own alone if they are there.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iamroleselectors.services.k8s.aws
spec:
  group: services.k8s.aws
  names: {kind: IAMRoleSelector, plural: iamroleselectors, singular: iamroleselector}
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Role, type: string, jsonPath: .spec.arn}
      schema:
        openAPIV3Schema:
          description: Gives an IAM role to the objects that match all of its selectors.
          type: object
          properties:
            spec:
              type: object
              required: [arn]
              properties:
                arn:
                  description: The role to assume. It cannot be changed.
                  type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: arn cannot be changed; delete this object and create another
                namespaceSelector:
                  description: The namespaces of the objects. By default any.
                  type: object
                  properties:
                    names: {type: array, items: {type: string}}
                    labelSelector:
                      type: object
                      properties:
                        matchLabels: {type: object, additionalProperties: {type: string}}
                resourceTypeSelector:
                  description: The types of the objects, of which one must match. An empty field matches any.
                  type: array
                  items:
                    type: object
                    properties:
                      group: {type: string}
                      version: {type: string}
                      kind: {type: string}
                resourceLabelSelector:
                  description: Labels that the objects must have.
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
            status: {type: object}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fieldexports.services.k8s.aws
spec:
  group: services.k8s.aws
  names: {kind: FieldExport, plural: fieldexports, singular: fieldexport}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].status"}
        - {name: Reason, type: string, jsonPath: ".status.conditions[?(@.type=='ACK.ResourceSynced')].reason"}
        - {name: Target, type: string, jsonPath: .spec.to.name}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Copies a field of an object into a ConfigMap or a Secret.
          type: object
          properties:
            spec:
              type: object
              required: [from, to]
              properties:
                from:
                  type: object
                  required: [path, resource]
                  properties:
                    path:
                      description: A jq path, such as .status.ackResourceMetadata.arn.
                      type: string
                    resource:
                      description: An object in the export's own namespace.
                      type: object
                      required: [group, kind, name]
                      properties:
                        group: {type: string}
                        kind: {type: string}
                        name: {type: string}
                to:
                  description: Where the value goes. It must exist.
                  type: object
                  required: [kind, name]
                  properties:
                    kind: {type: string, enum: [configmap, secret]}
                    name: {type: string}
                    namespace:
                      description: By default the export's own.
                      type: string
                    key:
                      description: By default the export's namespace and name, with a dot between them.
                      type: string
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [status, type]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
