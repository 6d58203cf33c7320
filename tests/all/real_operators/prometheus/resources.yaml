apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: team, namespace: team-a}
spec:
  image: localhost/prometheus:v3.8.0
  version: v3.8.0
  serviceMonitorSelector: {}
  ruleSelector: {}
  storage:
    volumeClaimTemplate:
      spec: {storageClassName: "", resources: {requests: {storage: 1Mi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: shop, namespace: team-a}
spec:
  selector: {matchLabels: {app: shop}}
  endpoints: [{port: web}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: shop, namespace: team-a}
spec:
  groups: [{name: shop, rules: [{alert: Down, expr: up == 0}]}]
