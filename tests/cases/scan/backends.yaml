name: an operator that is scaled to zero or starting is a backend
with: [widgets, operator, webhook, apiservice, conversion]
---
name: a webhook whose Service is gone
with: [webhook]
expect:
  dead-webhook ValidatingWebhookConfiguration widgets:
    - blocking
    - the Service ops/manager does not exist
    - kubectl delete --wait=false validatingwebhookconfiguration.admissionregistration.k8s.io/widgets
---
name: a Service that outlived its workload
with: [operator, webhook]
without: [Deployment ops/manager]
expect:
  dead-webhook ValidatingWebhookConfiguration widgets: [selects no pod and no workload]
---
name: a Service without a selector has endpoints from elsewhere
with: [webhook]
objects:
  Service ops/manager: {}
---
name: a ReplicaSet stands for a workload of a custom kind
with: [webhook]
objects:
  Service ops/manager: {spec: {selector: {run: manager}}}
  ReplicaSet ops/manager-1: {metadata: {labels: {run: manager}}}
---
name: only the dead webhook of a configuration is removed, and one that fails open blocks nothing
objects:
  MutatingWebhookConfiguration mixed:
    webhooks:
      - {name: url.acme.io, clientConfig: {url: "https://example.com"}}
      - {name: dead.acme.io, failurePolicy: Ignore, clientConfig: {service: {name: gone, namespace: ops}}}
expect:
  dead-webhook MutatingWebhookConfiguration mixed:
    - risky
    - >-
      -p '{"webhooks":[{"name":"dead.acme.io","$patch":"delete"}]}'
---
name: a release that exists gets time to start, and then no advice to delete
with: [record, webhook, apiservice]
objects:
  ValidatingWebhookConfiguration widgets:
    metadata: {annotations: &a {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}}
  APIService v1.metrics.acme.io:
    metadata: {annotations: *a, creationTimestamp: "2026-01-31T23:59:00Z"}
expect:
  dead-webhook ValidatingWebhookConfiguration widgets: [kubectl describe, destroys nothing]
---
name: what is younger than the scan is not judged
with: [webhook]
objects:
  ValidatingWebhookConfiguration widgets: {metadata: {creationTimestamp: "2026-02-01T00:00:01Z"}}
---
name: Kubernetes's own APIServices have no Service
objects:
  APIService v1.apps: {spec: {group: apps}}
---
name: a live operator keeps its conversion, even a broken one
with: [widgets, operator, conversion]
without: [Service ops/manager]
expect:
  dead-conversion CRD widgets.acme.io: [destroys nothing]
---
name: the findings of one operator are together, and the worst come first
with: [widgets, webhook, apiservice, conversion, dangling]
objects:
  ClusterRoleBinding another:
    metadata: {labels: {app.kubernetes.io/instance: aardvark}}
    subjects: [{kind: ServiceAccount, name: gone, namespace: zoo}]
expect:
  dead-webhook ValidatingWebhookConfiguration widgets: [left by acme.io]
  dead-apiservice APIService v1.metrics.acme.io: [left by acme.io, kubectl delete]
  dead-conversion CRD widgets.acme.io: [left by acme.io, '"strategy":"None"', loses the fields]
  dangling-binding ClusterRoleBinding left: [left by acme.io]
  abandoned-crd CRD widgets.acme.io: [left by acme.io]
  dangling-binding ClusterRoleBinding another: [left by aardvark]
order:
  - ValidatingWebhookConfiguration widgets
  - APIService v1.metrics.acme.io
  - CRD widgets.acme.io
  - ClusterRoleBinding left
  - CRD widgets.acme.io
  - ClusterRoleBinding another
---
name: a namespace has the findings that point at it
with: [widgets, webhook]
namespace: ops
expect:
  dead-webhook ValidatingWebhookConfiguration widgets: []
---
name: a namespace has the CRDs of its resources
with: [widgets, webhook]
namespace: team
expect:
  abandoned-crd CRD widgets.acme.io: []
