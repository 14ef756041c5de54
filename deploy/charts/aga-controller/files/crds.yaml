---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalaccelerators.aga.k8s.aws
spec:
  group: aga.k8s.aws
  names:
    categories:
    - hawser
    kind: GlobalAccelerator
    plural: globalaccelerators
    shortNames:
    - aga
    singular: globalaccelerator
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Accelerator-Name
      type: string
    - jsonPath: .status.dnsName
      name: DNS-Name
      type: string
    - jsonPath: .spec.ipAddressType
      name: Type
      type: string
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Healthy')].status
      name: Healthy
      type: string
    - jsonPath: .status.acceleratorARN
      name: ARN
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "An accelerator in AWS Global Accelerator: static addresses in front of load balancers."
        properties:
          spec:
            description: >-
              What the accelerator should be. Listeners, groups and endpoints that are not
              named here are removed.
            properties:
              delegations:
                description: >-
                  The regions whose endpoint groups are managed by EndpointGroupBindings, usually
                  in other clusters.
                items:
                  properties:
                    cluster:
                      description: The --cluster-name of the controller that serves the bindings.
                      maxLength: 190
                      type: string
                    namespace:
                      description: The namespace of the bindings.
                      maxLength: 63
                      type: string
                    region:
                      description: A region in which no listener of this spec has a group.
                      maxLength: 255
                      type: string
                  required:
                  - cluster
                  - namespace
                  - region
                  type: object
                maxItems: 100
                type: array
              dns:
                description: >-
                  Records for external-dns to publish, kept in a DNSEndpoint that has this
                  object's name.
                properties:
                  hostnames:
                    description: The names that are to lead to the accelerator.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                type: object
              enabled:
                description: >-
                  If false, the accelerator keeps its addresses and takes no traffic. If omitted,
                  it is true.
                type: boolean
              flowLogs:
                description: >-
                  Flow logs. If this or one of its fields is omitted, that setting stays as it is
                  in AWS.
                properties:
                  enabled:
                    description: Whether they are written.
                    type: boolean
                  s3Bucket:
                    description: The name of the bucket. It is needed to enable them.
                    maxLength: 255
                    type: string
                  s3Prefix:
                    description: The folder within the bucket.
                    maxLength: 255
                    type: string
                required:
                - enabled
                type: object
              ipAddressType:
                default: IPV4
                description: >-
                  DUAL_STACK adds two IPv6 addresses, and needs every endpoint to be dual-stack.
                  It changes in place.
                enum:
                - IPV4
                - DUAL_STACK
                type: string
              ipAddresses:
                description: >-
                  One or two IPv4 addresses from a range that you brought to AWS. If it was
                  created with one, they change in place.
                items:
                  type: string
                maxItems: 2
                minItems: 1
                type: array
              listeners:
                description: The ports that clients connect to, and where their traffic goes.
                items:
                  properties:
                    clientAffinity:
                      default: NONE
                      description: SOURCE_IP sends all of a client's connections to one endpoint.
                      enum:
                      - NONE
                      - SOURCE_IP
                      type: string
                    endpointGroups:
                      description: At most one group for each region.
                      items:
                        properties:
                          endpoints:
                            description: Where the traffic goes.
                            items:
                              properties:
                                attachmentARN:
                                  description: >-
                                    The cross-account attachment that lets this account use another account's
                                    endpoint.
                                  maxLength: 255
                                  type: string
                                clientIPPreservationEnabled:
                                  default: true
                                  description: |-
                                    Whether the endpoint sees the client's address. Internal load balancers need it on; Elastic IPs
                                    and Network Load Balancers without security groups need it off.
                                  type: boolean
                                endpointID:
                                  description: >-
                                    A load balancer's ARN, an Elastic IP's allocation id or an instance id, in the
                                    group's region.
                                  maxLength: 255
                                  type: string
                                matchTags:
                                  additionalProperties:
                                    type: string
                                  description: "For a LoadBalancerSelector: the tags that a load balancer in the group's region must all have. Each match gets the weight."
                                  type: object
                                name:
                                  description: The name of the Service, Ingress or Gateway.
                                  type: string
                                namespace:
                                  description: >-
                                    If omitted, this object's. Another namespace must hold a ReferenceGrant that
                                    allows it.
                                  type: string
                                type:
                                  description: >-
                                    An object whose load balancer gets the traffic, EndpointID for something in
                                    AWS, or LoadBalancerSelector.
                                  enum:
                                  - EndpointID
                                  - Service
                                  - Ingress
                                  - Gateway
                                  - LoadBalancerSelector
                                  type: string
                                weight:
                                  default: 128
                                  description: Its share of the group's traffic, against the other weights. 0 drains it.
                                  format: int32
                                  maximum: 255.0
                                  minimum: 0.0
                                  type: integer
                              required:
                              - type
                              type: object
                              x-kubernetes-validations:
                              - message: type EndpointID takes an endpointID and no name
                                rule: self.type != 'EndpointID' || (has(self.endpointID) && !has(self.name))
                              - message: types Service, Ingress and Gateway take a name and no endpointID
                                rule: >-
                                  self.type in ['EndpointID', 'LoadBalancerSelector'] || (has(self.name) &&
                                  !has(self.endpointID))
                            type: array
                          healthCheck:
                            description: |-
                              How instances and Elastic IPs are checked; load balancers report their own health. A setting that
                              is omitted stays as it is in AWS.
                            properties:
                              intervalSeconds:
                                description: "The time between checks: 10 or 30."
                                enum:
                                - 10
                                - 30
                                format: int32
                                type: integer
                              path:
                                description: The path that is requested. It needs the protocol HTTP or HTTPS.
                                maxLength: 255
                                type: string
                              port:
                                description: The port that is checked.
                                format: int32
                                maximum: 65535.0
                                minimum: 1.0
                                type: integer
                              protocol:
                                description: The protocol of the check.
                                enum:
                                - TCP
                                - HTTP
                                - HTTPS
                                type: string
                              thresholdCount:
                                description: How many checks in a row change an endpoint's health.
                                format: int32
                                maximum: 10.0
                                minimum: 1.0
                                type: integer
                            type: object
                          portOverrides:
                            description: Listener ports whose traffic goes to another port of the endpoints.
                            items:
                              properties:
                                endpointPort:
                                  description: A port that no listener has, and that no other listener port is sent to.
                                  format: int32
                                  maximum: 65535.0
                                  minimum: 1.0
                                  type: integer
                                listenerPort:
                                  description: One of this listener's ports.
                                  format: int32
                                  maximum: 65535.0
                                  minimum: 1.0
                                  type: integer
                              required:
                              - endpointPort
                              - listenerPort
                              type: object
                            type: array
                          region:
                            description: >-
                              If omitted or empty, the cluster's region. Another region takes only the types
                              EndpointID and LoadBalancerSelector.
                            maxLength: 255
                            type: string
                          trafficDialPercentage:
                            default: 100
                            description: >-
                              How much of the traffic that would go to this region does. The rest goes to the
                              other groups.
                            format: int32
                            maximum: 100.0
                            minimum: 0.0
                            type: integer
                        type: object
                      type: array
                    portRanges:
                      description: >-
                        If omitted, they are discovered, as the protocol is. Ranges of one protocol may
                        not overlap.
                      items:
                        properties:
                          fromPort:
                            description: The first port.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                          toPort:
                            description: The last port, which is included.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                        required:
                        - fromPort
                        - toPort
                        type: object
                        x-kubernetes-validations:
                        - message: fromPort is above toPort; swap them
                          rule: self.fromPort <= self.toPort
                      maxItems: 10
                      minItems: 1
                      type: array
                      x-kubernetes-validations:
                      - message: these ranges overlap; give each port once
                        rule: >-
                          self.all(p, p.fromPort > p.toPort || self.exists_one(q, p.fromPort <= q.toPort
                          && q.fromPort <= p.toPort))
                    protocol:
                      description: >-
                        If omitted, it is discovered. That needs exactly one listener, one group and
                        one endpoint.
                      enum:
                      - TCP
                      - UDP
                      type: string
                  type: object
                maxItems: 100
                type: array
              name:
                description: >-
                  The name in AWS. If omitted, it is made from the cluster, the namespace and the
                  object's name.
                maxLength: 64
                minLength: 1
                pattern: ^[a-zA-Z0-9._-]{1,64}$
                type: string
              tags:
                additionalProperties:
                  type: string
                description: The accelerator's tags.
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
              acceleratorARN:
                description: The accelerator's ARN.
                type: string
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
              delegations:
                description: Each delegated region, and the groups that are there.
                items:
                  properties:
                    cluster:
                      description: The cluster that it is delegated to.
                      type: string
                    groups:
                      description: Absent until the guest has joined.
                      items:
                        properties:
                          endpoints:
                            description: How many of its endpoints have a weight.
                            format: int64
                            type: integer
                          healthyEndpoints:
                            description: How many of those are healthy.
                            format: int64
                            type: integer
                          listener:
                            description: The listener's protocol and ports.
                            type: string
                          trafficDialPercentage:
                            description: The dial that AWS reports.
                            format: int64
                            type: integer
                        required:
                        - endpoints
                        - healthyEndpoints
                        - listener
                        - trafficDialPercentage
                        type: object
                      type: array
                    namespace:
                      description: The namespace in that cluster.
                      type: string
                    region:
                      description: The region.
                      type: string
                  required:
                  - cluster
                  - namespace
                  - region
                  type: object
                type: array
              dnsName:
                description: The name that resolves to the IPv4 addresses.
                type: string
              dualStackDnsName:
                description: The name that resolves to all four addresses of a dual-stack accelerator.
                type: string
              endpoints:
                description: Each endpoint in the spec, and what has become of it.
                items:
                  properties:
                    endpointID:
                      description: Its id in AWS.
                      type: string
                    health:
                      description: INITIAL, HEALTHY or UNHEALTHY. Absent while it is not in the group.
                      type: string
                    listener:
                      description: >-
                        The listener's protocol and ports, such as "TCP 80,443". Absent while they
                        can't be discovered.
                      type: string
                    message:
                      description: Why it is not resolved, and the fix.
                      type: string
                    region:
                      description: The group's region.
                      type: string
                    resolution:
                      description: >-
                        Resolved, Pending, Provisioning, NotFound, NotGranted, NoLoadBalancer or
                        TooManyMatches.
                      type: string
                    target:
                      description: What the spec names, such as "Service web/shop".
                      type: string
                    weight:
                      description: The weight that AWS reports.
                      format: int32
                      type: integer
                  required:
                  - region
                  - resolution
                  - target
                  type: object
                type: array
              ipSets:
                description: The static addresses, by family.
                items:
                  properties:
                    ipAddressFamily:
                      description: IPv4 or IPv6.
                      type: string
                    ipAddresses:
                      description: The addresses.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              status:
                description: IN_PROGRESS, DEPLOYED or DELETING.
                type: string
            type: object
        title: GlobalAccelerator
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: endpointgroupbindings.aga.hawser.dev
spec:
  group: aga.hawser.dev
  names:
    categories:
    - hawser
    kind: EndpointGroupBinding
    plural: endpointgroupbindings
    shortNames:
    - egb
    singular: endpointgroupbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.region
      name: Region
      type: string
    - jsonPath: .status.trafficDialPercentage
      name: Dial
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Healthy')].status
      name: Healthy
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.dnsName
      name: DNS-Name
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
        description: >-
          One region's endpoint group, in an accelerator whose owner has delegated that
          region to this namespace.
        properties:
          spec:
            description: >-
              Which group it is, and what it should be. Endpoints that are not named here are
              removed.
            properties:
              acceleratorARN:
                description: The accelerator's ARN. It cannot be changed.
                maxLength: 255
                type: string
              endpoints:
                description: Where the traffic goes.
                items:
                  properties:
                    attachmentARN:
                      description: >-
                        The cross-account attachment that lets this account use another account's
                        endpoint.
                      maxLength: 255
                      type: string
                    clientIPPreservationEnabled:
                      default: true
                      description: |-
                        Whether the endpoint sees the client's address. Internal load balancers need it on; Elastic IPs
                        and Network Load Balancers without security groups need it off.
                      type: boolean
                    endpointID:
                      description: >-
                        A load balancer's ARN, an Elastic IP's allocation id or an instance id, in the
                        group's region.
                      maxLength: 255
                      type: string
                    matchTags:
                      additionalProperties:
                        type: string
                      description: "For a LoadBalancerSelector: the tags that a load balancer in the group's region must all have. Each match gets the weight."
                      type: object
                    name:
                      description: The name of the Service, Ingress or Gateway.
                      type: string
                    namespace:
                      description: >-
                        If omitted, this object's. Another namespace must hold a ReferenceGrant that
                        allows it.
                      type: string
                    type:
                      description: >-
                        An object whose load balancer gets the traffic, EndpointID for something in
                        AWS, or LoadBalancerSelector.
                      enum:
                      - EndpointID
                      - Service
                      - Ingress
                      - Gateway
                      - LoadBalancerSelector
                      type: string
                    weight:
                      default: 128
                      description: Its share of the group's traffic, against the other weights. 0 drains it.
                      format: int32
                      maximum: 255.0
                      minimum: 0.0
                      type: integer
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: type EndpointID takes an endpointID and no name
                    rule: self.type != 'EndpointID' || (has(self.endpointID) && !has(self.name))
                  - message: types Service, Ingress and Gateway take a name and no endpointID
                    rule: >-
                      self.type in ['EndpointID', 'LoadBalancerSelector'] || (has(self.name) &&
                      !has(self.endpointID))
                maxItems: 100
                type: array
              healthCheck:
                description: |-
                  How instances and Elastic IPs are checked; load balancers report their own health. A setting that
                  is omitted stays as it is in AWS.
                properties:
                  intervalSeconds:
                    description: "The time between checks: 10 or 30."
                    enum:
                    - 10
                    - 30
                    format: int32
                    type: integer
                  path:
                    description: The path that is requested. It needs the protocol HTTP or HTTPS.
                    maxLength: 255
                    type: string
                  port:
                    description: The port that is checked.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  protocol:
                    description: The protocol of the check.
                    enum:
                    - TCP
                    - HTTP
                    - HTTPS
                    type: string
                  thresholdCount:
                    description: How many checks in a row change an endpoint's health.
                    format: int32
                    maximum: 10.0
                    minimum: 1.0
                    type: integer
                type: object
              listener:
                description: The listener. The group gets the traffic of all its ports. It cannot be changed.
                properties:
                  port:
                    description: Any one of its ports.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  protocol:
                    description: Its protocol.
                    enum:
                    - TCP
                    - UDP
                    type: string
                required:
                - port
                - protocol
                type: object
              portOverrides:
                description: Listener ports whose traffic goes to another port of the endpoints.
                items:
                  properties:
                    endpointPort:
                      description: A port that no listener has, and that no other listener port is sent to.
                      format: int32
                      maximum: 65535.0
                      minimum: 1.0
                      type: integer
                    listenerPort:
                      description: One of this listener's ports.
                      format: int32
                      maximum: 65535.0
                      minimum: 1.0
                      type: integer
                  required:
                  - endpointPort
                  - listenerPort
                  type: object
                maxItems: 100
                type: array
              region:
                description: If omitted or empty, the cluster's region. It cannot be changed.
                maxLength: 255
                type: string
              trafficDialPercentage:
                default: 100
                description: >-
                  How much of the traffic that would go to this region does. The rest goes to the
                  other groups.
                format: int32
                maximum: 100.0
                minimum: 0.0
                type: integer
            required:
            - acceleratorARN
            - listener
            type: object
            x-kubernetes-validations:
            - message: >-
                acceleratorARN, listener and region cannot be changed; create another binding,
                and then delete this one
              rule: >-
                self.acceleratorARN == oldSelf.acceleratorARN && self.listener ==
                oldSelf.listener && has(self.region) == has(oldSelf.region) && (!has(self.region) ||
                self.region == oldSelf.region)
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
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
              dnsName:
                description: The accelerator's name that resolves to its IPv4 addresses.
                type: string
              dualStackDnsName:
                description: The name that resolves to all four addresses of a dual-stack accelerator.
                type: string
              endpointGroupARN:
                description: The group's ARN.
                type: string
              endpoints:
                description: Each endpoint in the spec, and what has become of it.
                items:
                  properties:
                    endpointID:
                      description: Its id in AWS.
                      type: string
                    health:
                      description: INITIAL, HEALTHY or UNHEALTHY. Absent while it is not in the group.
                      type: string
                    listener:
                      description: >-
                        The listener's protocol and ports, such as "TCP 80,443". Absent while they
                        can't be discovered.
                      type: string
                    message:
                      description: Why it is not resolved, and the fix.
                      type: string
                    region:
                      description: The group's region.
                      type: string
                    resolution:
                      description: >-
                        Resolved, Pending, Provisioning, NotFound, NotGranted, NoLoadBalancer or
                        TooManyMatches.
                      type: string
                    target:
                      description: What the spec names, such as "Service web/shop".
                      type: string
                    weight:
                      description: The weight that AWS reports.
                      format: int32
                      type: integer
                  required:
                  - region
                  - resolution
                  - target
                  type: object
                type: array
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              region:
                description: The group's region.
                type: string
              trafficDialPercentage:
                description: The dial that AWS reports. It is 0 while the region is drained.
                format: int64
                type: integer
            type: object
        title: EndpointGroupBinding
        type: object
    served: true
    storage: true
    subresources:
      status: {}
