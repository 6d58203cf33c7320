apiVersion: v2
name: descheduler
version: "1.0.0"
appVersion: "1.0.0"
description: Runs a descheduler.
type: application
annotations:
  artifacthub.io/operator: "true"
