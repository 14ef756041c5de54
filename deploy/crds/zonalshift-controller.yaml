---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: zonalshiftpolicies.zonalshift.hawser.dev
spec:
  group: zonalshift.hawser.dev
  names:
    categories:
    - hawser
    kind: ZonalShiftPolicy
    plural: zonalshiftpolicies
    shortNames:
    - zsp
    singular: zonalshiftpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.zone.name
      name: Zone
      type: string
    - jsonPath: .status.zone.id
      name: Zone-ID
      type: string
    - jsonPath: .status.conditions[?(@.type=='Enforced')].reason
      name: Enforcement
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.pendingPods.count
      name: Pending
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Keeps this cluster out of a zone for as long as ARC shifts a resource away from
          it.
        properties:
          spec:
            description: What to follow, and what to do during a shift.
            properties:
              dryRun:
                default: false
                description: Only report in status and Events. Turning it on releases what the policy holds.
                type: boolean
              maxStaleness:
                default: 6h
                description: >-
                  While ARC can't be reached, how long an autoshift or experiment outlasts the
                  last answer.
                type: string
              nodePools:
                default:
                  fence: true
                  pauseDisruption: All
                  pauseFlux: false
                description: What is done to Karpenter's NodePools.
                properties:
                  fence:
                    default: true
                    description: Stop them launching into the zone. If false, no NodePool is written.
                    type: boolean
                  pauseDisruption:
                    default: All
                    description: "Which voluntary disruption a fenced NodePool is spared: All, or only that for Drift."
                    enum:
                    - Drift
                    - All
                    type: string
                  pauseFlux:
                    default: false
                    description: >-
                      Stop Flux reconciling a fenced NodePool. That also holds back your own changes
                      to it.
                    type: boolean
                  selector:
                    description: Which NodePools. All by default.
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
                type: object
              nodes:
                default:
                  cordon: false
                  excludeFromLoadBalancers: false
                  hold: true
                  taint: true
                description: What is done to the zone's nodes.
                properties:
                  cordon:
                    default: false
                    description: >-
                      Cordon them. A cordon has no owner, so one that somebody repeats during the
                      shift is lifted too.
                    type: boolean
                  excludeFromLoadBalancers:
                    default: false
                    description: Label them so that they stop being instance targets of load balancers.
                    type: boolean
                  hold:
                    default: true
                    description: Annotate them so that neither Karpenter nor Cluster Autoscaler removes them.
                    type: boolean
                  selector:
                    description: Which nodes. All by default, but never those of the control plane.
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
                  taint:
                    default: true
                    description: Taint them with zonalshift.hawser.dev/shifted:NoSchedule.
                    type: boolean
                type: object
              pollInterval:
                default: 10s
                description: How often ARC is asked. At least 1s.
                type: string
              resourceArns:
                description: >-
                  The EKS clusters, load balancers or Auto Scaling groups whose shifts are
                  followed.
                items:
                  type: string
                maxItems: 10
                minItems: 1
                type: array
              safety:
                default:
                  minReadyNodes: 1
                  minReadyPercent: 25
                description: >-
                  How much must be left outside the zone before its nodes are tainted, cordoned
                  or excluded.
                properties:
                  minReadyNodes:
                    default: 1
                    description: Selected nodes outside the zone that are Ready and not cordoned.
                    format: int32
                    minimum: 0.0
                    type: integer
                  minReadyPercent:
                    default: 25
                    description: The same, as a share of all selected nodes.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                  minRoomPercent:
                    description: |-
                      The share of the CPU and memory that the zone's pods request which must fit on nodes that they can use, or within
                      the limits of such NodePools. If it is not set, it is 25, and nodes outside any NodePool are taken to scale up.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                type: object
              shiftTypes:
                description: The types of shift that count. All do by default.
                items:
                  enum:
                  - Manual
                  - Autoshift
                  - PracticeRun
                  - FisExperiment
                  type: string
                maxItems: 4
                minItems: 1
                type: array
            required:
            - resourceArns
            type: object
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
              nodePools:
                description: The NodePools that the shift concerns.
                items:
                  properties:
                    message:
                      description: Why it was skipped, or what its fence does not achieve.
                      type: string
                    name:
                      description: The NodePool.
                      type: string
                    state:
                      description: Fenced, Pinned, Skipped, Contested or Releasing.
                      enum:
                      - Fenced
                      - Pinned
                      - Skipped
                      - Contested
                      - Releasing
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              nodes:
                description: The policy's nodes in the zone.
                properties:
                  held:
                    default: 0
                    description: Of those, how many the autoscalers will leave alone.
                    format: int64
                    type: integer
                  inZone:
                    default: 0
                    description: Those that it selects, and those of the NodePools that it fences.
                    format: int64
                    type: integer
                  tainted:
                    default: 0
                    description: Of those, how many have our taint.
                    format: int64
                    type: integer
                type: object
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              pendingPods:
                description: >-
                  The pods that cannot be scheduled, and that a node in the zone would take. It
                  is absent if pods cannot be listed.
                properties:
                  count:
                    default: 0
                    description: How many there are.
                    format: int64
                    type: integer
                  workloads:
                    description: Up to 20 of their workloads.
                    items:
                      type: string
                    type: array
                type: object
              phase:
                description: Idle, Shifted or Releasing.
                enum:
                - Idle
                - Shifted
                - Releasing
                type: string
              sources:
                description: ARC's last answer for each resource.
                items:
                  properties:
                    arn:
                      description: The resource.
                      type: string
                    lastSuccessTime:
                      description: >-
                        When ARC answered. It is refreshed when the answer changes, and every 5 minutes
                        during a shift.
                      format: date-time
                      type: string
                    shifts:
                      description: Its active shifts, whether or not they count.
                      items:
                        properties:
                          applied:
                            description: False while another shift takes precedence.
                            type: boolean
                          expiryTime:
                            description: When it ends. Autoshifts and practice runs name no fixed time.
                            format: date-time
                            type: string
                          id:
                            description: ARC's id. An autoshift has none.
                            type: string
                          startTime:
                            description: When it began.
                            format: date-time
                            type: string
                          type:
                            description: Manual, Autoshift, PracticeRun or FisExperiment.
                            enum:
                            - Manual
                            - Autoshift
                            - PracticeRun
                            - FisExperiment
                            type: string
                          zoneId:
                            description: The zone that traffic leaves.
                            type: string
                        required:
                        - applied
                        - startTime
                        - type
                        - zoneId
                        type: object
                      type: array
                  required:
                  - arn
                  type: object
                type: array
              zone:
                description: An Availability Zone.
                properties:
                  id:
                    description: Its id, which is the same in every account.
                    type: string
                  name:
                    description: Its name in this account, if that is known.
                    type: string
                required:
                - id
                type: object
            type: object
        title: ZonalShiftPolicy
        type: object
        x-kubernetes-validations:
        - message: spec is required; give it resourceArns
          rule: has(self.spec)
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: zonalshifts.zonalshift.hawser.dev
spec:
  group: zonalshift.hawser.dev
  names:
    categories:
    - hawser
    kind: ZonalShift
    plural: zonalshifts
    shortNames:
    - zs
    singular: zonalshift
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.awayFrom
      name: Away-From
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.expiryTime
      name: Expires
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=='Followed')].status
      name: Followed
      type: string
    - jsonPath: .spec.resourceArn
      name: Resource
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Shifts a resource's traffic away from one zone. Deleting it cancels the shift.
        properties:
          spec:
            description: The shift to start.
            properties:
              awayFrom:
                description: The zone to leave, by name (us-east-1a) or id (use1-az4). It cannot be changed.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: awayFrom cannot be changed; delete this object and create another
                  rule: self == oldSelf
                - message: give a zone's name, such as us-east-1a, or its id, such as use1-az4
                  rule: self.matches('(?i)([0-9][a-h]|-az[0-9]+)[^a-z0-9]*$')
              comment:
                description: Shown with the shift in AWS. At most 85 characters.
                maxLength: 85
                type: string
              duration:
                description: >-
                  How long after this object's creation the shift ends, such as 90m or 1h30m. At
                  most 72h.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: give a duration of up to 72h, such as 90m or 1h30m
                  rule: "self.matches('^([0-9]{1,6}[hms]){1,3}$') ? duration(self) <= duration('72h') : self.matches('(?i)[0-9] *[a-z:]') && !self.matches('^([4-9]|[1-9][0-9]+)d$')"
              expiresAt:
                description: >-
                  When the shift ends, such as 2030-01-31T17:00:00Z. Unlike a duration, this is
                  safe to create again from Git.
                type: string
              resourceArn:
                description: The EKS cluster, load balancer or Auto Scaling group. It cannot be changed.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: resourceArn cannot be changed; delete this object and create another
                  rule: self == oldSelf
                - message: give the ARN of an EKS cluster, a load balancer or an Auto Scaling group
                  rule: self.matches('(?i)arn:[^:]+:[^:]+:[^:]+:[0-9]{12}:.')
              targets:
                description: Load balancers to shift too. They leave the zone first, and come back last.
                items:
                  description: An ARN, or the load balancers of Services or Ingresses.
                  properties:
                    arn:
                      description: A load balancer in the region of resourceArn.
                      type: string
                    kind:
                      description: Service or Ingress.
                      enum:
                      - Service
                      - Ingress
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: Required with name. With a selector, the default is all namespaces.
                      type: string
                    selector:
                      description: >-
                        Selects the objects by label. An empty one selects all that have a load
                        balancer.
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
                  type: object
                  x-kubernetes-validations:
                  - message: give either arn, or kind with one of name and selector
                    rule: "has(self.arn) ? !has(self.kind) && !has(self.name) && !has(self.selector) : has(self.kind) && has(self.name) != has(self.selector)"
                  - message: give the namespace of the object that is named
                    rule: "!has(self.name) || has(self.__namespace__)"
                maxItems: 20
                type: array
            required:
            - awayFrom
            - resourceArn
            type: object
            x-kubernetes-validations:
            - message: set exactly one of duration, such as 1h30m, and expiresAt
              rule: has(self.duration) != has(self.expiresAt)
            - message: awayFrom is not a zone of the region in resourceArn
              rule: >-
                self.resourceArn.lowerAscii().contains(self.awayFrom.lowerAscii().find('[a-z]+(-[a-z]+)+-[0-9]+'))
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
              expiryTime:
                description: When ARC ends it.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: Pending, Starting or Active; or Expired or Canceled, which are final.
                enum:
                - Pending
                - Starting
                - Active
                - Expired
                - Canceled
                type: string
              startTime:
                description: When the shift began.
                format: date-time
                type: string
              targets:
                description: The state of each load balancer in spec.targets.
                items:
                  properties:
                    arn:
                      description: The load balancer, if it was found.
                      type: string
                    message:
                      description: Why it is not shifted.
                      type: string
                    phase:
                      description: The phase of its own shift.
                      enum:
                      - Pending
                      - Starting
                      - Active
                      - Expired
                      - Canceled
                      type: string
                    target:
                      description: The object, the ARN or the entry of the spec that it stands for.
                      type: string
                    zonalShiftId:
                      description: ARC's id for that shift.
                      type: string
                  required:
                  - target
                  type: object
                type: array
              zonalShiftId:
                description: ARC's id for the shift.
                type: string
              zone:
                description: An Availability Zone.
                properties:
                  id:
                    description: Its id, which is the same in every account.
                    type: string
                  name:
                    description: Its name in this account, if that is known.
                    type: string
                required:
                - id
                type: object
            type: object
        title: ZonalShift
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: zonalautoshifts.zonalshift.hawser.dev
spec:
  group: zonalshift.hawser.dev
  names:
    categories:
    - hawser
    kind: ZonalAutoshift
    plural: zonalautoshifts
    shortNames:
    - zas
    singular: zonalautoshift
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.autoshiftStatus
      name: Autoshift
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.lastPracticeRun.outcome
      name: Last-Practice
      type: string
    - jsonPath: .spec.resourceArn
      name: Resource
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Lets AWS shift a resource away from an impaired zone, and sets up the practice
          runs that this requires.
        properties:
          spec:
            description: The resource's autoshift settings.
            properties:
              adopt:
                default: false
                description: Take over a practice run configuration that something else made.
                type: boolean
              deletionPolicy:
                default: Delete
                description: >-
                  Whether deleting this object turns autoshift and practice runs off (Delete) or
                  leaves them (Retain).
                enum:
                - Delete
                - Retain
                type: string
              enabled:
                default: true
                description: Whether AWS may shift traffic by itself. Practice runs take place either way.
                type: boolean
              practiceRun:
                description: >-
                  AWS shifts traffic away from one zone for about 30 minutes each week. Required
                  unless enabled is false.
                properties:
                  allowedWindows:
                    description: >-
                      The only weekly times for one, in the same form. Not together with
                      blockedWindows.
                    items:
                      type: string
                    maxItems: 15
                    type: array
                  blockedDates:
                    description: Days without one, such as 2030-12-24, in UTC.
                    items:
                      type: string
                    maxItems: 15
                    type: array
                  blockedWindows:
                    description: >-
                      Weekly times without one, such as Mon:09:00-Mon:17:00, in UTC and within one
                      day.
                    items:
                      type: string
                    maxItems: 15
                    type: array
                  blockingAlarms:
                    description: ARNs of CloudWatch alarms that keep one from starting.
                    items:
                      type: string
                    maxItems: 10
                    type: array
                  outcomeAlarms:
                    description: ARNs of CloudWatch alarms that fail a practice run, and end it.
                    items:
                      type: string
                    maxItems: 10
                    minItems: 1
                    type: array
                required:
                - outcomeAlarms
                type: object
              resourceArn:
                description: The EKS cluster, load balancer or Auto Scaling group. It cannot be changed.
                type: string
                x-kubernetes-validations:
                - message: resourceArn cannot be changed; delete this object and create another
                  rule: self == oldSelf
            required:
            - resourceArn
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the controller last saw.
            properties:
              autoshiftStatus:
                description: ENABLED or DISABLED.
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
              lastPracticeRun:
                description: The latest practice run that ARC has listed.
                properties:
                  outcome:
                    description: >-
                      PENDING while it runs, and then SUCCEEDED, FAILED, INTERRUPTED or
                      CAPACITY_CHECK_FAILED.
                    type: string
                  startTime:
                    description: When it began.
                    format: date-time
                    type: string
                  zoneId:
                    description: The zone that traffic left.
                    type: string
                required:
                - outcome
                - startTime
                - zoneId
                type: object
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              owned:
                description: Whether this object made or adopted the practice run configuration.
                type: boolean
            type: object
        title: ZonalAutoshift
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
    served: true
    storage: true
    subresources:
      status: {}
