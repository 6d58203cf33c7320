# A dunnage package that watches the namespaces ops and team.
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: dunnage-a
      namespace: ops
      labels: {dunnage.dev/marker: v1, dunnage.dev/package: widget-operator}
    data:
      release: a
      watch: "ops,team"
      uses: widgets.example.com
      manages: "widgets.example.com"
      resources: widgets.example.com Widget Namespaced auto delete 0 example.com/cleanup
      operands: configmaps watched labels:made-by=widget-operator
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com, labels: {dunnage.dev/package: widget-operator}}
---
name: resources and declared operands are deleted where the release watches
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, namespace: team, labels: {made-by: widget-operator}}
expect:
  Widget ops/one: delete
  Widget team/two: delete
  ConfigMap team/two: "delete: declared operand"
---
name: resources and declared operands stay where it does not watch
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: three, namespace: far}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: three, namespace: far, labels: {made-by: widget-operator}}
expect:
  Widget far/three: "keep: does not watch"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: resources and declared operands stay where another release watches too
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, namespace: team, labels: {made-by: widget-operator}}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: dunnage-b
      namespace: other
      labels: {dunnage.dev/marker: v1, dunnage.dev/package: widget-operator}
    data:
      release: b
      watch: "team"
      uses: widgets.example.com
      manages: "widgets.example.com"
      resources: widgets.example.com Widget Namespaced auto delete 0 example.com/cleanup
      operands: configmaps watched labels:made-by=widget-operator
expect:
  Widget team/two: "keep: other/b"
  ConfigMap team/two: "keep: other/b"
  CustomResourceDefinition widgets.example.com: "keep: other/b"
---
name: the chart's uninstall.elsewhere keeps resources elsewhere
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {elsewhere: keep}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget ops/one: delete
  Widget team/two: "keep: uninstall.elsewhere"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: of another's CRD, only a resource with the release's label is deleted
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.com
      labels: null
      annotations: null
      creationTimestamp: "2025-01-01T00:00:00Z"
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops, labels: {app.kubernetes.io/instance: a}}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget ops/one: delete
  CustomResourceDefinition widgets.example.com: "keep: neither created nor adopted"
---
name: of another's CRD, an undeclared finalizer needs a decision
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.com
      labels: null
      annotations: null
      creationTimestamp: "2025-01-01T00:00:00Z"
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops, finalizers: [example.com/cleanup]}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team, finalizers: [example.org/other]}
expect:
  Widget ops/one: delete
  Widget team/two: "ask: its finalizer"
  CustomResourceDefinition widgets.example.com: keep
---
name: onUninstall keep keeps resources with their operands
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {resources: widgets.example.com Widget Namespaced auto keep 0 example.com/cleanup}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: two, namespace: team, labels: {made-by: widget-operator}}
expect:
  Widget team/two: "keep: onUninstall: keep"
  ConfigMap team/two: "keep: may serve"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: onUninstall block stops the uninstall
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {resources: widgets.example.com Widget Namespaced auto block 0 example.com/cleanup}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget team/two: "ask: --resources"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: the flag overrules onUninstall
flags: {resources: delete}
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {resources: widgets.example.com Widget Namespaced auto keep 0 example.com/cleanup}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
expect:
  Widget team/two: delete
---
name: the roles that give tenants the CRDs need a decision
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-editor, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: dunnage-b
      namespace: tenant
      labels: {dunnage.dev/marker: v1, dunnage.dev/package: widget-operator}
    data:
      release: b
      watch: "tenant"
      uses: widgets.example.com
      manages: ""
      resources: widgets.example.com Widget Namespaced skip delete 0 example.com/cleanup
      operands: configmaps watched labels:made-by=widget-operator
expect:
  ClusterRole widget-editor: "ask: tenant/b"
  CustomResourceDefinition widgets.example.com: "keep: tenant/b"
---
name: with consent, the roles that give tenants the CRDs are deleted
flags: {elsewhere: delete}
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-editor, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: dunnage-b
      namespace: tenant
      labels: {dunnage.dev/marker: v1, dunnage.dev/package: widget-operator}
    data:
      release: b
      watch: "tenant"
      uses: widgets.example.com
      manages: ""
      resources: widgets.example.com Widget Namespaced skip delete 0 example.com/cleanup
      operands: configmaps watched labels:made-by=widget-operator
expect:
  CustomResourceDefinition widgets.example.com: "keep: tenant/b"
---
name: a release that is leaving does not hold resources back
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: dunnage-b
      namespace: other
      labels: {dunnage.dev/marker: v1, dunnage.dev/package: widget-operator}
      annotations: {dunnage.dev/state: leaving}
    data: {release: b, watch: team, uses: widgets.example.com}
expect:
  Widget team/two: delete
  CustomResourceDefinition widgets.example.com: "keep: other/b"
---
name: the chart's uninstall.volumes and uninstall.older bind the command
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {volumes: keep, older: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: old, namespace: ops, creationTimestamp: "2025-01-01T00:00:00Z"}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: a
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  Widget ops/old: delete
  PersistentVolumeClaim ops/a: "keep: says keep"
---
name: a flag overrules the chart's values
flags: {volumes: keep}
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {volumes: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: a
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  PersistentVolumeClaim ops/a: "keep: says keep"
---
name: the chart's uninstall.stranded binds the command
manifest:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a, namespace: ops}
    data: {stranded: keep}
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.com
      labels: null
      annotations: null
      creationTimestamp: "2025-01-01T00:00:00Z"
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: two, namespace: team, finalizers: [example.org/other]}
expect:
  Widget team/two: "keep: uninstall.stranded"
  CustomResourceDefinition widgets.example.com: keep
---
name: a copy that the rollback hook saved is deleted
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dunnage-a-widgets.example.com, namespace: ops}
expect:
  ConfigMap ops/dunnage-a-widgets.example.com: "delete: rollback hook"
