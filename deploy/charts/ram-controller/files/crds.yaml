---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceshares.ram.services.k8s.aws
spec:
  group: ram.services.k8s.aws
  names:
    categories:
    - hawser
    kind: ResourceShare
    plural: resourceshares
    shortNames:
    - ramshare
    singular: resourceshare
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='ACK.ResourceSynced')].reason
      name: Reason
      type: string
    - jsonPath: .status.ackResourceMetadata.arn
      name: ARN
      type: string
    - jsonPath: .status.invitations
      name: Invitations
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A share in AWS Resource Access Manager.
        properties:
          spec:
            description: Either a share to create, given a name, or one to join, given acceptInvitation.
            properties:
              acceptInvitation:
                description: Joins another account's share, as a ResourceShareAccepter does.
                properties:
                  shareARN:
                    description: The ARN of the share, from its owner. It cannot be changed.
                    type: string
                    x-kubernetes-validations:
                    - message: shareARN cannot be changed; delete this object and create another
                      rule: self == oldSelf
                required:
                - shareARN
                type: object
              allowExternalPrincipals:
                description: |-
                  Whether principals outside the owner's Organization may be added. If omitted, a new share
                  allows them and an existing one keeps its setting.
                type: boolean
              name:
                description: The name of the share to create. Changing it renames the share.
                type: string
              permissionARNs:
                description: >-
                  At most one permission for each resource type. A type without one gets its
                  default.
                items:
                  type: string
                type: array
              permissionRefs:
                description: >-
                  Permission objects, in place of permissionARNs. The share follows their new
                  versions.
                items:
                  properties:
                    from:
                      description: A Permission object.
                      properties:
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: >-
                            By default the share's own. Another needs the controller's
                            --enable-cross-namespace.
                          type: string
                      type: object
                  type: object
                type: array
              principals:
                description: "Who gets access: account ids; ARNs of organizations, units, roles or users; or service principals."
                items:
                  type: string
                type: array
              resourceARNs:
                description: The ARNs of the resources to share.
                items:
                  type: string
                type: array
              resourceRefs:
                description: >-
                  Objects in this namespace whose resources are shared too. The controller must
                  be set up to read their kinds.
                items:
                  properties:
                    apiVersion:
                      description: Such as ec2.services.k8s.aws/v1alpha1. Only its group counts.
                      type: string
                    kind:
                      description: Such as TransitGateway.
                      type: string
                    name:
                      description: One object.
                      type: string
                    selector:
                      description: Every object that has these labels.
                      properties:
                        matchExpressions:
                          description: >-
                            matchExpressions is a list of label selector requirements. The requirements are
                            ANDed.
                          items:
                            description: >-
                              A label selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  operator represents a key's relationship to a set of values. Valid operators
                                  are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: >-
                                  values is an array of string values. If the operator is In or NotIn, the values
                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                  array must be empty. This array is replaced during a strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: >-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                            "key", the operator is "In", and the values array contains only "value". The
                            requirements are ANDed.
                          type: object
                      type: object
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of name and selector
                    rule: has(self.name) != has(self.selector)
                maxItems: 100
                type: array
              retainSharingOnAccountLeaveOrganization:
                description: >-
                  Whether an account keeps its access when it leaves the Organization. RAM takes
                  it only when the share is created.
                type: boolean
              sources:
                description: >-
                  The accounts, ARNs, organization ids or organization paths that service
                  principals may act for.
                items:
                  type: string
                type: array
              tags:
                description: The share's tags.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  type: object
                type: array
            type: object
            x-kubernetes-validations:
            - message: set exactly one of name, to create a share, and acceptInvitation, to join one
              rule: has(self.name) != has(self.acceptInvitation)
            - message: "with acceptInvitation, remove allowExternalPrincipals, principals, resourceARNs, sources, permissionARNs, permissionRefs and tags: only the share's owner sets them"
              rule: "!has(self.acceptInvitation) || !(has(self.allowExternalPrincipals) || has(self.principals) || has(self.resourceARNs) || has(self.sources) || has(self.permissionARNs) || has(self.permissionRefs) || has(self.tags))"
            - message: "with acceptInvitation, remove resourceRefs and retainSharingOnAccountLeaveOrganization: only the share's owner sets them"
              rule: "!has(self.acceptInvitation) || !(has(self.resourceRefs) || has(self.retainSharingOnAccountLeaveOrganization))"
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
              ackResourceMetadata:
                description: Where the resource is.
                properties:
                  arn:
                    description: The resource's ARN.
                    type: string
                  ownerAccountID:
                    description: "The account that the controller acts as: the owner when creating, the receiver when accepting."
                    type: string
                  partition:
                    description: The resource's partition, such as aws.
                    type: string
                  region:
                    description: The resource's region.
                    type: string
                required:
                - ownerAccountID
                - region
                type: object
              associations:
                description: The state of each principal, resource and source.
                items:
                  properties:
                    entity:
                      description: The principal, resource or source.
                      type: string
                    invitation:
                      description: What has become of a principal's invitation. An expired one has been sent again.
                      enum:
                      - Accepted
                      - Pending
                      - Expired
                      - Declined
                      type: string
                    message:
                      description: What AWS says about the state.
                      type: string
                    status:
                      description: AWS's word for the state, such as ASSOCIATING, ASSOCIATED or FAILED.
                      type: string
                    type:
                      description: PRINCIPAL, RESOURCE or SOURCE.
                      type: string
                  required:
                  - entity
                  - status
                  - type
                  type: object
                type: array
              conditions:
                description: Ready, Reconciling, Stalled and Paused, and the kind's own conditions.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and, where there is one, the fix.
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              creationTime:
                description: When the share was created.
                format: date-time
                type: string
              featureSet:
                description: How the share was made, such as STANDARD.
                type: string
              invitationARN:
                description: The invitation's ARN. It is kept after AWS purges an accepted invitation.
                type: string
              invitationStatus:
                description: PENDING, ACCEPTED, REJECTED or EXPIRED.
                type: string
              invitationTime:
                description: When the invitation was sent.
                format: date-time
                type: string
              invitations:
                description: >-
                  How the invited principals have answered, such as "8 accepted, 1 pending, 1
                  expired".
                type: string
              lastUpdatedTime:
                description: When the share was last changed.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              owningAccountID:
                description: The account that owns the share.
                type: string
              receiverAccountID:
                description: The account that the share is for.
                type: string
              resourceRefs:
                description: Each object that spec.resourceRefs names or selects.
                items:
                  properties:
                    arn:
                      description: The ARN that is shared for it, if one is.
                      type: string
                    message:
                      description: Why its present ARN is not taken.
                      type: string
                    object:
                      description: Its kind, group and name.
                      type: string
                  required:
                  - object
                  type: object
                type: array
              resources:
                description: The ARNs of the shared resources, sorted.
                items:
                  type: string
                type: array
              resourcesByType:
                additionalProperties:
                  items:
                    properties:
                      arn:
                        description: The resource's ARN.
                        type: string
                      id:
                        description: The last part of the ARN, such as tgw-0a1.
                        type: string
                    required:
                    - arn
                    - id
                    type: object
                  type: array
                description: >-
                  The first 100 of each type and 500 in all, by the service and type in their
                  ARNs, such as ec2:transit-gateway.
                type: object
              senderAccountID:
                description: The account that owns the share.
                type: string
              shareName:
                description: The name that the owner gave the share.
                type: string
              shareStatus:
                description: The share's own status, such as ACTIVE, while the receiver can see it.
                type: string
              status:
                description: PENDING, ACTIVE, FAILED, DELETING or DELETED.
                type: string
              statusMessage:
                description: What AWS says about the status.
                type: string
            type: object
        title: ResourceShare
        type: object
        x-kubernetes-validations:
        - message: >-
            a ResourceShare cannot switch between name and acceptInvitation; delete this
            object and create another
          rule: >-
            (has(self.spec) && has(self.spec.acceptInvitation)) == (has(oldSelf.spec) &&
            has(oldSelf.spec.acceptInvitation))
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceshareaccepters.ram.services.k8s.aws
spec:
  group: ram.services.k8s.aws
  names:
    categories:
    - hawser
    kind: ResourceShareAccepter
    plural: resourceshareaccepters
    shortNames:
    - ramaccepter
    singular: resourceshareaccepter
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ackResourceMetadata.arn
      name: Share-ARN
      type: string
    - jsonPath: .status.invitationStatus
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='ACK.ResourceSynced')].reason
      name: Reason
      type: string
    - jsonPath: .status.senderAccountID
      name: Sender
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Joins a share that another account owns, and leaves it again when deleted.
        properties:
          spec:
            description: "The share to join: by its sender and its name, or by its ARN."
            properties:
              configMapName:
                description: >-
                  A ConfigMap to create in this namespace, and to keep the ids and ARNs of the
                  shared resources in.
                maxLength: 253
                type: string
              from:
                description: >-
                  The share of this name from this account, whatever its ARN. It cannot be
                  changed.
                properties:
                  ownerAccountID:
                    description: The 12 digits of the account that owns the share.
                    maxLength: 64
                    type: string
                  shareName:
                    description: The name that the owner gave the share. Letter case counts.
                    maxLength: 1024
                    type: string
                required:
                - ownerAccountID
                - shareName
                type: object
                x-kubernetes-validations:
                - message: from cannot be changed; create another object, and then delete this one
                  rule: self == oldSelf
              shareARN:
                description: The ARN of the share, from its owner. It cannot be changed.
                type: string
                x-kubernetes-validations:
                - message: shareARN cannot be changed; delete this object and create another
                  rule: self == oldSelf
            type: object
            x-kubernetes-validations:
            - message: set exactly one of from and shareARN
              rule: has(self.shareARN) != has(self.from)
            - message: >-
                an accepter cannot switch between from and shareARN; create another, and then
                delete this one
              rule: has(self.from) == has(oldSelf.from)
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
              ackResourceMetadata:
                description: Where the resource is.
                properties:
                  arn:
                    description: The resource's ARN.
                    type: string
                  ownerAccountID:
                    description: "The account that the controller acts as: the owner when creating, the receiver when accepting."
                    type: string
                  partition:
                    description: The resource's partition, such as aws.
                    type: string
                  region:
                    description: The resource's region.
                    type: string
                required:
                - ownerAccountID
                - region
                type: object
              conditions:
                description: Ready, Reconciling, Stalled and Paused, and the kind's own conditions.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and, where there is one, the fix.
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              invitationARN:
                description: The invitation's ARN. It is kept after AWS purges an accepted invitation.
                type: string
              invitationStatus:
                description: PENDING, ACCEPTED, REJECTED or EXPIRED.
                type: string
              invitationTime:
                description: When the invitation was sent.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              receiverAccountID:
                description: The account that the share is for.
                type: string
              resources:
                description: The ARNs of the shared resources, sorted.
                items:
                  type: string
                type: array
              resourcesByType:
                additionalProperties:
                  items:
                    properties:
                      arn:
                        description: The resource's ARN.
                        type: string
                      id:
                        description: The last part of the ARN, such as tgw-0a1.
                        type: string
                    required:
                    - arn
                    - id
                    type: object
                  type: array
                description: >-
                  The first 100 of each type and 500 in all, by the service and type in their
                  ARNs, such as ec2:transit-gateway.
                type: object
              senderAccountID:
                description: The account that owns the share.
                type: string
              shareName:
                description: The name that the owner gave the share.
                type: string
              shareStatus:
                description: The share's own status, such as ACTIVE, while the receiver can see it.
                type: string
            type: object
        title: ResourceShareAccepter
        type: object
        x-kubernetes-validations:
        - message: spec cannot be removed; delete the object instead
          rule: has(self.spec) || !has(oldSelf.spec)
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: permissions.ram.services.k8s.aws
spec:
  group: ram.services.k8s.aws
  names:
    categories:
    - hawser
    kind: Permission
    plural: permissions
    shortNames:
    - rampermission
    singular: permission
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='ACK.ResourceSynced')].reason
      name: Reason
      type: string
    - jsonPath: .spec.resourceType
      name: Type
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.ackResourceMetadata.arn
      name: ARN
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A customer managed permission in AWS Resource Access Manager.
        properties:
          spec:
            description: What receivers may do with shared resources of one type.
            properties:
              name:
                description: >-
                  Up to 36 letters, digits, '_', '.' and '-', unique in the account and region.
                  RAM cannot change it.
                type: string
              policyTemplate:
                description: >-
                  A JSON object with Effect, Action and perhaps Condition. Changing its meaning
                  makes a new version.
                type: string
              resourceType:
                description: The type that it is for, such as ec2:IpamPool. RAM cannot change it.
                type: string
              tags:
                description: The permission's tags.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  type: object
                type: array
            required:
            - name
            - policyTemplate
            - resourceType
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
              ackResourceMetadata:
                description: Where the resource is.
                properties:
                  arn:
                    description: The resource's ARN.
                    type: string
                  ownerAccountID:
                    description: "The account that the controller acts as: the owner when creating, the receiver when accepting."
                    type: string
                  partition:
                    description: The resource's partition, such as aws.
                    type: string
                  region:
                    description: The resource's region.
                    type: string
                required:
                - ownerAccountID
                - region
                type: object
              conditions:
                description: Ready, Reconciling, Stalled and Paused, and the kind's own conditions.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and, where there is one, the fix.
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              creationTime:
                description: When it was created.
                format: date-time
                type: string
              defaultVersion:
                description: Whether that version is the default one.
                type: boolean
              featureSet:
                description: How it was made, such as STANDARD.
                type: string
              isResourceTypeDefault:
                description: Whether shares that name no permission for the type get this one.
                type: boolean
              lastUpdatedTime:
                description: When it was last changed.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              permissionType:
                description: Who manages it, such as CUSTOMER_MANAGED.
                type: string
              status:
                description: ATTACHABLE, UNATTACHABLE, DEPRECATED, DELETING or DELETED.
                type: string
              version:
                description: The number of the version that shares get.
                type: string
            type: object
        title: Permission
        type: object
    served: true
    storage: true
    subresources:
      status: {}
