# Generated from deploy/chart-parts by `cargo xtask gen-crds`, like the rest of this chart.
annotations:
  artifacthub.io/license: Apache-2.0
apiVersion: v2
appVersion: "0.1.0"
description: Turns Ingresses into a STACKIT Application Load Balancer
kubeVersion: ">=1.29.0-0"
name: alb-ingress-controller
version: "0.1.0"
