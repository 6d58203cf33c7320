name: what only a gone operator wrote, wherever it is
with: [widgets]
objects:
  Widget team/one: {metadata: {managedFields: [{manager: AcmeWidgets, subresource: status}]}}
  Service kube-system/nodes: {metadata: {managedFields: [{manager: AcmeWidgets}]}}
  Lease ops/lock: {apiVersion: coordination.k8s.io/v1, metadata: {managedFields: [{manager: AcmeWidgets}]}, spec: {holderIdentity: manager-bcdfg-hjklm_1}}
  Secret team/theirs: {metadata: {managedFields: [{manager: kubectl-create}, {manager: AcmeWidgets}]}}
  Secret team/unrelated: {metadata: {managedFields: [{manager: another}]}}
expect:
  abandoned-crd CRD widgets.acme.io: []
  operator-gone Service kube-system/nodes: [left by acme.io, only `AcmeWidgets` wrote it, kubectl describe, destroys nothing]
  operator-gone Lease ops/lock: [kubectl delete, which no pod holds]
---
name: the same objects while the operator is there
with: [widgets, operator]
objects:
  Widget team/one: {metadata: {managedFields: [{manager: AcmeWidgets, subresource: status}]}}
  Service kube-system/nodes: {metadata: {managedFields: [{manager: AcmeWidgets}]}}
---
name: a common field manager names no operator
with: [widgets]
objects:
  Widget team/one: {metadata: {managedFields: [{manager: manager, subresource: status}]}}
  Secret ops/token: {metadata: {managedFields: [{manager: manager}]}}
expect:
  abandoned-crd CRD widgets.acme.io: []
---
name: a program that still serves another kind is not gone
with: [widgets, operator]
objects:
  Widget team/one: {metadata: {managedFields: [{manager: AcmeWidgets, subresource: status}]}}
  CRD kilns.pots.io: {spec: {versions: [{name: v1, subresources: {status: {}}}]}}
  Kiln team/one: {apiVersion: pots.io/v1, metadata: {managedFields: [{manager: AcmeWidgets, subresource: status}]}}
  Secret ops/token: {metadata: {managedFields: [{manager: AcmeWidgets}]}}
expect:
  abandoned-crd CRD kilns.pots.io: []
---
name: the volume of a StatefulSet that an abandoned resource owns
with: [widgets]
objects:
  StatefulSet team/db: {metadata: {ownerReferences: [{apiVersion: acme.io/v1, kind: Widget, uid: Widget team/one}]}}
  PersistentVolumeClaim team/data-db-0: {metadata: {managedFields: [{manager: kube-controller-manager}]}}
  PersistentVolumeClaim team/copy-db-0: {metadata: {managedFields: [{manager: kubectl-create}]}}
  PersistentVolumeClaim other/data-db-0: {metadata: {managedFields: [{manager: kube-controller-manager}]}}
expect:
  abandoned-crd CRD widgets.acme.io: []
  operator-gone PersistentVolumeClaim team/data-db-0: [holds the data of the StatefulSet team/db, destroys nothing]
