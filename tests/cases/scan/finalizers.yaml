name: an operator that is there will finish the deletion
with: [widgets, operator, deleted]
---
name: a namespace, a CRD and an owner wait for a resource whose controller is gone
with: [widgets, deleted]
objects:
  Namespace team: {metadata: {deletionTimestamp: &now "2026-01-31T23:59:00Z"}}
  CRD widgets.acme.io: {metadata: {deletionTimestamp: *now, finalizers: [customresourcecleanup.apiextensions.k8s.io]}}
  ConfigMap team/parent: {metadata: {deletionTimestamp: *now, finalizers: [foregroundDeletion]}}
  Widget team/one: {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, uid: ConfigMap team/parent}]}}
expect:
  stuck-finalizer Widget team/one: [left by acme.io, finalizer acme.io/cleanup, kubectl patch widget.acme.io/one -n team]
  stuck-deletion Namespace team: &chain [left by acme.io, waits for Widget team/one, acme.io/cleanup, kubectl patch widget]
  stuck-deletion CRD widgets.acme.io: *chain
  stuck-deletion ConfigMap team/parent: *chain
---
name: a namespace waits for an APIService
with: [apiservice]
objects:
  Namespace team: {metadata: {deletionTimestamp: "2026-01-31T23:59:00Z"}}
expect:
  dead-apiservice APIService v1.metrics.acme.io: []
  stuck-deletion Namespace team: [waits for APIService v1.metrics.acme.io, kubectl delete --wait=false apiservice]
---
name: Kubernetes removes its own finalizers
objects:
  Namespace team: {metadata: {deletionTimestamp: &old "2026-01-02T00:00:00Z"}}
  PersistentVolumeClaim team/data: {metadata: {deletionTimestamp: *old, finalizers: [kubernetes.io/pvc-protection]}}
---
name: only the finalizer without a controller is removed
with: [widgets, operator]
objects:
  ClusterRole manager: {rules: [{apiGroups: [acme.io, ""], resources: [widgets, secrets], verbs: [watch, update]}]}
  Secret team/live: {metadata: {deletionTimestamp: &old "2026-01-02T00:00:00Z", finalizers: [acme.io/in-use]}}
  Service team/web: {metadata: {deletionTimestamp: *old, finalizers: [service.kubernetes.io/cleanup, other.io/dns]}}
expect:
  stuck-finalizer Service team/web:
    - '{"op":"test","path":"/metadata/finalizers/1","value":"other.io/dns"},{"op":"remove","path":"/metadata/finalizers/1"}]'
---
name: a workload with wildcard rights gets time, and then no advice to strip
with: [admin]
objects:
  Secret team/new: {metadata: {deletionTimestamp: "2026-01-31T23:59:00Z", finalizers: [other.io/dns]}}
  Secret team/old: {metadata: {deletionTimestamp: "2026-01-02T00:00:00Z", finalizers: [other.io/dns]}}
expect:
  stuck-finalizer Secret team/old: [Deployment tools/robot, destroys nothing]
---
name: a workload that only reads the kind cannot finish the deletion
with: [widgets, operator, deleted]
objects:
  ClusterRole manager: {rules: [{apiGroups: [acme.io], resources: [widgets], verbs: [list, watch]}]}
expect:
  stuck-finalizer Widget team/one: [kubectl patch]
