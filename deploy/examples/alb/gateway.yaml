# The same as class.yaml and the Ingress of shop.yaml, whose Services and Secret it needs.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: stackit
spec:
  controllerName: hawser.dev/stackit-alb
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
spec:
  gatewayClassName: stackit
  listeners:
    - name: http
      protocol: HTTP
      port: 80
    - name: https
      protocol: HTTPS
      port: 443
      hostname: shop.example.test
      tls:
        certificateRefs:
          - name: shop-tls
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs:
    - name: edge
  hostnames: [shop.example.test]
  rules:
    - backendRefs:
        - name: storefront
          port: 80
    - matches:
        - path: { type: PathPrefix, value: /api }
      backendRefs:
        - name: orders
          port: 80
