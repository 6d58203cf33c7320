# Only the operator has an image. The pods that it makes name ones that do not exist, and stay pending.
grafana: {enabled: false}
kubeStateMetrics: {enabled: false}
nodeExporter: {enabled: false}
prometheusOperator:
  admissionWebhooks: {enabled: false}
  tls: {enabled: false}
  prometheusConfigReloader: {image: {registry: localhost}}
prometheus: {prometheusSpec: {image: {registry: localhost}}}
alertmanager: {alertmanagerSpec: {image: {registry: localhost}}}
