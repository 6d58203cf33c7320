apiVersion: v2
name: batch-scheduler
version: "1.0.0"
appVersion: "1.0.0"
description: Schedules batch pods by queue.
type: application
annotations:
  artifacthub.io/operator: "true"
