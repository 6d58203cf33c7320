apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: team-a}
spec:
  replicas: 1
  selector: {matchLabels: {run: checkout}}
  template:
    metadata: {labels: {run: checkout}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: "docker.io/library/busybox:1.37.0-musl"}]
---
apiVersion: v1
kind: Secret
metadata: {name: queue, namespace: team-a}
stringData: {password: hunter2}
