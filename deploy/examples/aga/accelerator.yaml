# Two Services of type LoadBalancer behind one pair of static addresses. Swap the weights to release.
apiVersion: aga.k8s.aws/v1beta1
kind: GlobalAccelerator
metadata:
  name: shop
spec:
  name: shop
  listeners:
    - protocol: TCP
      portRanges: [{fromPort: 443, toPort: 443}]
      endpointGroups:
        - endpoints:
            - {type: Service, name: blue, weight: 100}
            - {type: Service, name: green, weight: 0}
