# A standby in another region, which takes no traffic until its dial is turned up.
apiVersion: aga.k8s.aws/v1beta1
kind: GlobalAccelerator
metadata:
  name: checkout
  annotations:
    hawser.dev/deletion-policy: retain
spec:
  # Flow logs need deploy/iam/aga-flow-logs.json as well.
  flowLogs: {enabled: true, s3Bucket: edge-logs, s3Prefix: checkout}
  listeners:
    - protocol: TCP
      portRanges: [{fromPort: 443, toPort: 443}]
      clientAffinity: SOURCE_IP
      endpointGroups:
        - region: eu-west-1
          portOverrides: [{listenerPort: 443, endpointPort: 8443}]
          endpoints:
            - type: EndpointID
              endpointID: arn:aws:elasticloadbalancing:eu-west-1:111111111111:loadbalancer/app/checkout/00000000000000a1
        - region: us-east-2
          trafficDialPercentage: 0
          healthCheck: {protocol: HTTPS, port: 443, path: /healthz, intervalSeconds: 10}
          endpoints:
            - {type: EndpointID, endpointID: eipalloc-000000b2, clientIPPreservationEnabled: false}
