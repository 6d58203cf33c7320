# The table "Evidence" of docs/removal.md.
name: the manifest and the record are deleted
---
name: an object that lacks Helm's annotations is suspect
objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: widget-operator, namespace: ops, creationTimestamp: "2026-01-05T00:00:00Z", annotations: null}
expect:
  Service ops/widget-operator: "suspect: lacks Helm"
---
name: an object that another release took over stays
objects:
  - apiVersion: v1
    kind: Service
    metadata:
      name: widget-operator
      namespace: ops
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
expect:
  Service ops/widget-operator: "keep: other/b"
---
name: a similar name is no evidence
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: a-widget-operator-token, namespace: ops, managedFields: [{manager: kubectl-create}]}
---
name: a hook is deleted
hooks:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: setup, namespace: ops, annotations: {helm.sh/hook: pre-install}}
expect:
  ConfigMap ops/setup: "delete: a hook"
---
name: a hook that Helm did not write is not ours
hooks:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: setup, namespace: ops, annotations: {helm.sh/hook: pre-install}}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: setup, namespace: ops, managedFields: [{manager: kubectl-create}]}
---
name: a hook that another release has too stays
hooks:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: setup, annotations: {helm.sh/hook: pre-install}}
shippedByAnother:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: setup}
expect:
  ClusterRole setup: "keep: also a hook"
---
name: what is owned is deleted with its owners
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: widget-operator-7d9c5b
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: widget-operator, uid: Deployment ops/widget-operator}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: widget-operator-7d9c5b-x2v4q
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: widget-operator-7d9c5b, uid: ReplicaSet ops/widget-operator-7d9c5b}]
expect:
  ReplicaSet ops/widget-operator-7d9c5b: delete
  Pod ops/widget-operator-7d9c5b-x2v4q: delete
---
name: an invalid owner reference counts
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: helper
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: widget-operator, uid: Deployment ops/widget-operator}]
expect:
  ClusterRole helper: "delete: owned by"
---
name: an owner that stays keeps its dependent out of the plan
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: theirs, namespace: ops, managedFields: [{manager: kubectl-create}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: both
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: widget-operator, uid: Deployment ops/widget-operator}, {apiVersion: v1, kind: ConfigMap, name: theirs, uid: ConfigMap ops/theirs}]
---
name: what an owner adopted, and is older than the release, stays
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      creationTimestamp: "2025-01-01T00:00:00Z"
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  Secret ops/password: "keep: older"
---
name: a webhook, an APIService and a binding that refer only to the release are deleted
objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: check}
    webhooks: [{name: widget-operator.example.com, clientConfig: {service: {name: widget-operator, namespace: ops}}}]
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.metrics.example.com}
    spec: {service: {name: widget-operator, namespace: ops}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: extra, namespace: team}
    roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: widget-operator, namespace: ops}]
expect:
  ValidatingWebhookConfiguration check: "delete: calls"
  APIService v1.metrics.example.com: "delete: served by"
  RoleBinding team/extra: "delete: binds"
---
name: a webhook and a binding that serve others too stay
objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: check}
    webhooks:
      - {name: widget-operator.example.com, clientConfig: {service: {name: widget-operator, namespace: ops}}}
      - {name: policy.example.com, clientConfig: {service: {name: policy, namespace: other}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: extra, namespace: team}
    roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: widget-operator, namespace: ops}, {kind: Group, name: admins}]
expect:
  ValidatingWebhookConfiguration check: "suspect: others too"
  RoleBinding team/extra: "keep: others too"
---
name: a Lease that the release's pod holds is deleted
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: widget-operator-7d9c5b
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: widget-operator, uid: Deployment ops/widget-operator}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: widget-operator-7d9c5b-x2v4q
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: widget-operator-7d9c5b, uid: ReplicaSet ops/widget-operator-7d9c5b}]
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: leader, namespace: ops, managedFields: [{manager: manager}]}
    spec: {holderIdentity: widget-operator-7d9c5b-x2v4q_1}
expect:
  ReplicaSet ops/widget-operator-7d9c5b: delete
  Pod ops/widget-operator-7d9c5b-x2v4q: delete
  Lease ops/leader: "delete: held by"
---
name: a Lease that another install may use stays
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: widget-operator-7d9c5b
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: widget-operator, uid: Deployment ops/widget-operator}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: widget-operator-7d9c5b-x2v4q
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: widget-operator-7d9c5b, uid: ReplicaSet ops/widget-operator-7d9c5b}]
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: leader, namespace: ops, managedFields: [{manager: manager}]}
    spec: {holderIdentity: widget-operator-7d9c5b-x2v4q_1}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: second, namespace: other}
    spec: {template: {spec: {serviceAccountName: second, containers: [{name: a, image: "mirror.example.com/cache/acme/widget-operator:2"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: second}
    roleRef: {kind: ClusterRole, name: second}
    subjects: [{kind: ServiceAccount, name: second, namespace: other}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: second}
    rules:
      - {apiGroups: [example.com], resources: [widgets], verbs: [watch]}
      - {apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: [create]}
expect:
  CustomResourceDefinition widgets.example.com: "keep: other/second"
  ReplicaSet ops/widget-operator-7d9c5b: delete
  Pod ops/widget-operator-7d9c5b-x2v4q: delete
  Lease ops/leader: "keep: other/second"
---
name: a Secret that a hook Job's program made is deleted
hooks:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: keygen, namespace: ops, annotations: {helm.sh/hook: pre-install}}
    spec: {template: {spec: {serviceAccountName: widget-operator, containers: [{name: a, image: "example.com/keygen:1", args: [--secret, tls]}]}}}
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: tls
      namespace: ops
      creationTimestamp: "2026-01-02T00:00:10Z"
      managedFields: [{manager: keygen}]
expect:
  Job ops/keygen: delete
  Secret ops/tls: "delete: its program made it"
---
name: a Secret that a person made while the Job ran is suspect
hooks:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: keygen, namespace: ops, annotations: {helm.sh/hook: pre-install}}
    spec: {template: {spec: {serviceAccountName: widget-operator, containers: [{name: a, image: "example.com/keygen:1", args: [--secret, tls]}]}}}
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: tls
      namespace: ops
      creationTimestamp: "2026-01-02T00:00:10Z"
      managedFields: [{manager: kubectl-create}]
expect:
  Job ops/keygen: delete
  Secret ops/tls: "suspect: names it"
---
name: a Secret from before the Job is not ours
hooks:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: keygen, namespace: ops, annotations: {helm.sh/hook: pre-install}}
    spec: {template: {spec: {serviceAccountName: widget-operator, containers: [{name: a, image: "example.com/keygen:1", args: [--secret, tls]}]}}}
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: tls
      namespace: ops
      creationTimestamp: "2025-01-01T00:00:00Z"
      managedFields: [{manager: keygen}]
expect:
  Job ops/keygen: delete
---
name: what a manager particular to the operator wrote is deleted
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}]}
expect:
  ConfigMap ops/cache: "delete: own program"
---
name: what a common manager wrote is suspect
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: manager}]}
expect:
  ConfigMap ops/cache: "suspect: may be"
---
name: what a person edited is suspect
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}, {manager: kubectl-edit}]}
expect:
  ConfigMap ops/cache: "suspect: kubectl-edit"
---
name: what is outside the operator's RBAC is not ours
objects:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: made, namespace: ops, managedFields: [{manager: widget-operator}]}
---
name: what an install from a mirror could have written stays
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: team, managedFields: [{manager: widget-operator}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: second, namespace: other}
    spec: {template: {spec: {serviceAccountName: second, containers: [{name: a, image: "mirror.example.com/cache/acme/widget-operator:2"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: second}
    roleRef: {kind: ClusterRole, name: second}
    subjects: [{kind: ServiceAccount, name: second, namespace: other}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: second}
    rules:
      - {apiGroups: [example.com], resources: [widgets], verbs: [watch]}
      - {apiGroups: ["", coordination.k8s.io], resources: [configmaps, leases], verbs: [create]}
expect:
  CustomResourceDefinition widgets.example.com: "keep: other/second"
  ConfigMap ops/cache: "suspect: other/second"
  ConfigMap team/cache: "keep: same program"
---
name: what the operator wrote elsewhere needs a decision, but for plumbing
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: copy, namespace: team, managedFields: [{manager: widget-operator}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: proxy, namespace: team, managedFields: [{manager: widget-operator}]}
expect:
  Secret team/copy: "ask: --elsewhere"
  Service team/proxy: delete
---
name: with consent, what the operator wrote elsewhere is deleted
flags: {elsewhere: delete}
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: copy, namespace: team, managedFields: [{manager: widget-operator}]}
expect:
  Secret team/copy: delete
---
name: what the operator's manager wrote with the release's labels is deleted
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: state
      namespace: ops
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
      managedFields: [{manager: widget-operator-leader}]
expect:
  ConfigMap ops/state: "delete: release's labels"
---
name: labels do not make what a person wrote the release's, and give a suspect where the writer is not known
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: state
      namespace: ops
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
      managedFields: [{manager: kubectl-create}]
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: state
      namespace: team
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
      managedFields: [{manager: kubectl-create}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: state
      namespace: ops
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
      managedFields: [{manager: OpenAPI-Generator}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: state
      namespace: team
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
      managedFields: [{manager: OpenAPI-Generator}]
expect:
  ConfigMap ops/state: "keep: `kubectl-create` made it"
  ConfigMap team/state: "keep: `kubectl-create` made it"
  Secret ops/state: "suspect: anyone can set"
  Secret team/state: "suspect: outside its namespace"
---
name: without a list of workloads, what the operator wrote is only suspect
hidden: [deployments.apps]
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ops, managedFields: [{manager: widget-operator}]}
expect:
  Deployment ops/widget-operator: none
  ConfigMap ops/cache: suspect
  CustomResourceDefinition widgets.example.com: "keep: could not be listed"
---
name: what Helm installed and no manifest names is deleted, unless it is from an earlier life
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: dropped
      namespace: ops
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]
      creationTimestamp: "2025-01-01T00:00:00Z"
expect:
  Secret ops/dropped: delete
  Secret ops/password: "keep: older"
---
name: a Secret that no manifest names is suspect beside a volume
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: ops}
expect:
  Secret ops/password: "suspect: a volume beside it"
