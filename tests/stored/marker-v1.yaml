apiVersion: v1
kind: ConfigMap
metadata:
  name: "dunnage-a"
  namespace: "stored"
  labels:
    app.kubernetes.io/instance: "a"
    app.kubernetes.io/managed-by: "Helm"
    app.kubernetes.io/name: "widget-operator"
    app.kubernetes.io/version: "0.1.0"
    dunnage.dev/marker: "v1"
    dunnage.dev/package: "widget-operator"
    helm.sh/chart: "widget-operator-0.1.0"
data:
  release: "a"
  version: "0.1.0"
  watch: "stored"
  uses: "widgets.example.com"
  manages: "widgets.example.com"
  # CRD, kind, scope, policy, what an uninstall does, order, finalizers
  resources: |
    widgets.example.com Widget Namespaced auto delete 0 example.com/cleanup
  # Resource, where, selector
  operands: |
    deployments.apps watched labels:made-by=widget-operator
    configmaps watched labels:made-by=widget-operator
    leases.coordination.k8s.io own name:widget-operator
  volumes: "ask"
  older: "keep"
  stranded: "stop"

