# One load balancer, for every Ingress that names this class.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: edge
spec:
  controller: stackit.cloud/alb-ingress
