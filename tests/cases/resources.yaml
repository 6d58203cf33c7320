# The row "any other" of the table "Custom resources" of docs/removal.md.
name: a resource in the release's namespace is deleted, with what it owns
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
  ConfigMap ops/one: delete
---
name: a resource elsewhere needs a decision
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget team/two: "ask: --elsewhere"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: with consent, a resource elsewhere is deleted
flags: {elsewhere: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget team/two: delete
---
name: a resource that is kept keeps its CRD and what may serve it
flags: {elsewhere: keep}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: v1
    kind: Service
    metadata: {name: proxy, namespace: team, managedFields: [{manager: widget-operator}]}
expect:
  Widget team/two: "keep: says keep"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
  Service team/proxy: "keep: may serve"
---
name: a resource that the release does not reconcile stays
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-operator}
    rules: []
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "keep: does not reconcile"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: a resource of a kind that the release may only use needs a decision
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-operator}
    rules: [{apiGroups: [example.com], resources: [widgets], verbs: [watch, create]}]
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "ask: only use"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: resources that another controller reconciles too are not deleted
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: second, namespace: other}
    spec: {template: {spec: {serviceAccountName: second, containers: [{name: a, image: "example.com/fork/controller:1"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: second}
    roleRef: {kind: ClusterRole, name: second}
    subjects: [{kind: ServiceAccount, name: second, namespace: other}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: second}
    rules: [{apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [watch, update]}]
expect:
  Widget ops/one: "ask: other/second"
  Widget team/two: "keep: other/second"
  CustomResourceDefinition widgets.example.com: "keep: other/second"
---
name: a resource that another release installed stays
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
      managedFields: [{manager: helm}]
expect:
  Widget ops/one: "keep: other/b"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: a resource whose owner stays, stays
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: app, namespace: ops, managedFields: [{manager: kubectl-create}]}
  - apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: one
      namespace: ops
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: app, uid: ConfigMap ops/app}]
expect:
  Widget ops/one: "keep: its owner"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: a resource of another release's CRD needs a decision
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.com
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "ask: belongs to another release"
  CustomResourceDefinition widgets.example.com: "keep: other/b"
---
name: without a list of bindings, another controller cannot be ruled out
hidden: [clusterrolebindings.rbac.authorization.k8s.io]
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "ask: could not be listed"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
  ClusterRoleBinding widget-operator: none
---
name: a resource of a CRD that was created anew needs a decision
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com, annotations: null, managedFields: [{manager: kubectl-create}]}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "ask: no longer the one"
  CustomResourceDefinition widgets.example.com: "keep: does not own"
