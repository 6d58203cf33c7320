# Field managers: which are the operator's, and what is left over.
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-operator}
    rules:
      - {apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [list, watch, update]}
      - {apiGroups: ["", coordination.k8s.io], resources: [secrets, configmaps, services, endpoints, leases], verbs: [create]}
---
name: a name that differs from the image in case and punctuation is the operator
objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: kubelet, namespace: kube-system, managedFields: [{manager: WidgetOperator}]}
  - apiVersion: v1
    kind: Endpoints
    metadata:
      name: kubelet
      namespace: kube-system
      managedFields: [{manager: WidgetOperator, time: "2026-01-04T00:00:00Z"}]
expect:
  Service kube-system/kubelet: "delete: own program"
  Endpoints kube-system/kubelet: delete
---
name: a manager that wrote the status takes plumbing along, and makes the rest suspect
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: kubectl-create}, {manager: Reconciler, subresource: status}]
  - apiVersion: v1
    kind: Service
    metadata: {name: probe, namespace: kube-system, managedFields: [{manager: Reconciler}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: Reconciler}]}
expect:
  Widget ops/one: delete
  Service kube-system/probe: "delete: own program"
  Secret ops/token: "suspect: may be"
---
name: a manager that wrote the status and an operand is the operator
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: kubectl-create}, {manager: Reconciler, subresource: status}]
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: Reconciler}]
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: Reconciler}]}
expect:
  Widget ops/one: delete
  ConfigMap ops/one: "delete: owned"
  Secret ops/token: "delete: own program"
---
name: the manager that renews the Lease is the operator
objects:
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: leader, namespace: ops, managedFields: [{manager: Elector}]}
    spec: {holderIdentity: widget-operator-7d9c5b-x2v4q_1}
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: Elector}]}
expect:
  Lease ops/leader: "delete: held by"
  Secret ops/token: "delete: own program"
---
name: a status in the resource itself teaches its writer
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops, managedFields: [{manager: kopf, fieldsV1: {"f:status": {}}}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: kopf}]}
expect:
  Widget ops/one: delete
  Secret ops/token: "suspect: kopf"
---
name: a manager that also wrote beyond the RBAC is not the operator alone
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: kubectl-create}, {manager: sync-tool, subresource: status}]
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: team, managedFields: [{manager: sync-tool}]}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: db, namespace: team, managedFields: [{manager: sync-tool}]}
expect:
  Widget ops/one: delete
  Service team/db: suspect
---
name: a manager that wrote before the install is not the operator alone
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: kubectl-create}, {manager: sync-tool, subresource: status}]
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: team, managedFields: [{manager: sync-tool}]}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: old
      namespace: far
      managedFields: [{manager: sync-tool}]
      creationTimestamp: "2025-01-01T00:00:00Z"
expect:
  Widget ops/one: delete
  Service team/db: suspect
---
name: a manager with the name of another workload is that workload too
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: kubectl-create}, {manager: restorer-server, subresource: status}]
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: team, managedFields: [{manager: restorer-server}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: restorer, namespace: backup}
    spec: {template: {spec: {serviceAccountName: restorer, containers: [{name: c0, image: "example.com/restorer:1"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: restorer}
    roleRef: {kind: ClusterRole, name: restorer}
    subjects: [{kind: ServiceAccount, name: restorer, namespace: backup}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: restorer}
    rules: [{apiGroups: ["", coordination.k8s.io], resources: [configmaps, secrets, services, leases], verbs: [create]}]
expect:
  Widget ops/one: delete
  Service team/db: "keep: backup/restorer"
---
name: a writer that is not recognised is someone else
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: OpenAPI-Generator}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: probe, namespace: kube-system, managedFields: [{manager: Reconciler}]}
---
name: what someone annotated or injected into is still reported
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      managedFields: [{manager: widget-operator, fieldsV1: {"f:data": {}}, time: "2026-01-04T00:00:00Z"}, {manager: kubectl-annotate, fieldsV1: {"f:metadata": {}}}]
  - apiVersion: v1
    kind: Service
    metadata:
      name: probe
      namespace: kube-system
      managedFields: [{manager: widget-operator, fieldsV1: {"f:data": {}}}, {manager: injector, fieldsV1: {"f:data": {}}, time: "2026-01-04T00:00:00Z"}]
expect:
  Secret ops/token: "suspect: kubectl-annotate"
  Service kube-system/probe: "suspect: injector"
---
name: what the operator made in the release's first second is a suspect once someone has annotated it
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      creationTimestamp: "2026-01-02T00:00:00Z"
      managedFields: [{manager: widget-operator, fieldsV1: {"f:data": {}}}, {manager: kubectl-annotate, fieldsV1: {"f:metadata": {}}}]
expect:
  Secret ops/token: "suspect: kubectl-annotate"
---
name: what the operator only changed is not its own
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: source
      namespace: ops
      managedFields: [{manager: kubectl-create, fieldsV1: {"f:data": {}}}, {manager: widget-operator, fieldsV1: {"f:metadata": {}}}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: filled
      namespace: ops
      managedFields: [{manager: sealer, fieldsV1: {"f:data": {}}}, {manager: widget-operator, fieldsV1: {"f:data": {}}, time: "2026-01-04T00:00:00Z"}]
---
name: what a common manager wrote far away is suspect
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: copy, namespace: team, managedFields: [{manager: manager}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: probe, namespace: kube-system, managedFields: [{manager: manager}]}
  - apiVersion: v1
    kind: Service
    metadata:
      name: older
      namespace: kube-system
      managedFields: [{manager: manager}]
      creationTimestamp: "2025-01-01T00:00:00Z"
expect:
  Secret team/copy: suspect
  Service kube-system/probe: suspect
---
name: a common manager is explained where it wrote before the install
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: new, namespace: team, managedFields: [{manager: manager}]}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: old
      namespace: team
      managedFields: [{manager: manager}]
      creationTimestamp: "2025-01-01T00:00:00Z"
---
name: a common manager is explained by a neighbour that runs there, holds it, or is named on it
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: certs, namespace: certs}
    spec: {template: {spec: {serviceAccountName: certs, containers: [{name: c0, image: "example.com/certs:1", command: [/manager]}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: certs}
    roleRef: {kind: ClusterRole, name: certs}
    subjects: [{kind: ServiceAccount, name: certs, namespace: certs}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: certs}
    rules: [{apiGroups: ["", coordination.k8s.io], resources: [configmaps, secrets, services, leases], verbs: [create]}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: ca, namespace: certs, managedFields: [{manager: manager}]}
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: leader, namespace: certs, managedFields: [{manager: manager}]}
    spec: {holderIdentity: certs-7d9c5b-x2v4q_1}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: tls
      namespace: team
      managedFields: [{manager: manager}]
      labels: {app.kubernetes.io/managed-by: certs}
---
name: an unrelated operator with the same sidecar has no effect
manifest:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: widget-operator, namespace: ops}
    spec: {template: {spec: {containers: [{name: a, image: "example.com/acme/widget-operator:1"}, {name: b, image: "example.com/rbac-proxy:1"}]}}}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: certs, namespace: certs}
    spec: {template: {spec: {serviceAccountName: certs, containers: [{name: c0, image: "example.com/certs:1"}, {name: c1, image: "example.com/rbac-proxy:1"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: certs}
    roleRef: {kind: ClusterRole, name: certs}
    subjects: [{kind: ServiceAccount, name: certs, namespace: certs}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: certs}
    rules: [{apiGroups: ["", coordination.k8s.io], resources: [configmaps, secrets, services, leases], verbs: [create]}]
expect:
  ConfigMap ops/cache: "delete: own program"
---
name: without a backup, what only a field manager speaks for is suspect
flags: {no-backup: "yes"}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}]}
expect:
  ConfigMap ops/cache: suspect
---
name: a suspect that is included is deleted
flags: {include: secrets/team/copy}
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: copy, namespace: team, managedFields: [{manager: manager}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: copy, namespace: ops, managedFields: [{manager: kubectl-create}]}
expect:
  Secret team/copy: "delete: --include"
---
name: what is included stays if it is another release's
flags: {include: Secret/theirs}
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: theirs
      namespace: ops
      managedFields: [{manager: helm}]
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
expect:
  Secret ops/theirs: "keep: other/b"
---
name: what is excluded stays, although its owner is deleted
flags: {exclude: ConfigMap/ops/one}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: one
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  ConfigMap ops/one: "keep: --exclude"
---
name: an object of the manifest can be excluded
flags: {exclude: Service/widget-operator}
expect:
  Service ops/widget-operator: "keep: --exclude"
---
name: a tool that writes beside the operator is not trusted
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      managedFields: [{manager: manager, subresource: status}, {manager: sync-tool, subresource: status}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: owned
      namespace: ops
      managedFields: [{manager: sync-tool}]
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: team, managedFields: [{manager: sync-tool}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: own, namespace: ops, managedFields: [{manager: sync-tool}]}
expect:
  Widget ops/one: delete
  Secret ops/owned: delete
  Service team/db: suspect
  Secret ops/own: suspect
---
name: an owned object alone makes no manager trusted
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: owned
      namespace: ops
      managedFields: [{manager: sync-tool}]
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: Service
    metadata: {name: db, namespace: team, managedFields: [{manager: sync-tool}]}
expect:
  Widget ops/one: delete
  Secret ops/owned: delete
  Service team/db: suspect
---
name: what the operator made before this install is listed as kept
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      managedFields: [{manager: widget-operator}]
      creationTimestamp: "2025-01-01T00:00:00Z"
expect:
  Secret ops/token: "keep: older"
---
name: a release that took the operator over keeps what it makes and reconciles
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: widget-operator
      namespace: ops
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: widget-operator
      namespace: ops
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: Secret
    metadata: {name: token, namespace: ops, managedFields: [{manager: widget-operator}]}
expect:
  Deployment ops/widget-operator: "keep: other/b"
  ServiceAccount ops/widget-operator: keep
  Widget ops/one: "ask: also reconciles"
  Secret ops/token: suspect
  CustomResourceDefinition widgets.example.com: keep
