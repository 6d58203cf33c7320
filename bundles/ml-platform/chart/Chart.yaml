apiVersion: v2
name: ml-platform
version: "1.0.0"
appVersion: "1.0.0"
description: Runs workspaces and training jobs.
type: application
annotations:
  artifacthub.io/operator: "true"
