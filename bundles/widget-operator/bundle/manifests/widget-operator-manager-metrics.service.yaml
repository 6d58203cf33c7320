apiVersion: v1
kind: Service
metadata:
  name: widget-operator-manager-metrics
  labels:
    app.kubernetes.io/name: widget-operator
    app.kubernetes.io/instance: widget-operator
    app.kubernetes.io/component: manager
spec:
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/instance: widget-operator
    app.kubernetes.io/name: widget-operator
  ports:
    - name: metrics
      port: 8443
