# In the guest's cluster. The accelerator's owner delegates this cluster's region to this namespace.
apiVersion: aga.hawser.dev/v1alpha1
kind: EndpointGroupBinding
metadata:
  name: shop
spec:
  acceleratorARN: arn:aws:globalaccelerator::111111111111:accelerator/00000000-0000-4000-8000-000000000001
  listener: {protocol: TCP, port: 443}
  endpoints:
    - {type: LoadBalancerSelector, matchTags: {app: shop, elbv2.k8s.aws/cluster: prod-us}}
