apiVersion: v1
kind: Service
metadata:
  name: ml-platform-workspaces-metrics
  labels:
    app.kubernetes.io/name: ml-platform
    app.kubernetes.io/instance: ml-platform
    app.kubernetes.io/component: workspaces
spec:
  selector:
    app.kubernetes.io/component: workspaces
    app.kubernetes.io/instance: ml-platform
    app.kubernetes.io/name: ml-platform
  ports:
    - name: metrics
      port: 8080
