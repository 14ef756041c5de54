# One load balancer, for every Ingress that names this class.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: edge
  annotations:
    # Optional here. STACKIT's own controller needs it, should you ever move to that.
    alb.stackit.cloud/network-mode: NodePort
spec:
  controller: stackit.cloud/alb-ingress
