apiVersion: v1
kind: ConfigMap
metadata:
  name: batch-scheduler-queues
data:
  queues.yaml: "root: {}"
