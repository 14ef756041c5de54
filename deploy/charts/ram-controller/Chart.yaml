# Generated from deploy/chart-parts by `cargo xtask gen-crds`, like the rest of this chart.
annotations:
  artifacthub.io/license: Apache-2.0
apiVersion: v2
appVersion: "0.1.0"
description: Creates and accepts AWS Resource Access Manager shares
kubeVersion: ">=1.29.0-0"
name: ram-controller
version: "0.1.0"
