apiVersion: v2
name: zqstored
version: "0.1.0"
appVersion: "0.1.0"
description: Runs a Deployment for each Widget.
type: application
kubeVersion: ">=1.27.0-0"
annotations:
  artifacthub.io/operator: "true"
  artifacthub.io/license: Apache-2.0
