# The table "What is kept" of docs/removal.md. Its rows for dunnage packages are in declared.yaml.
name: a resource older than the release stays
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops, creationTimestamp: "2025-01-01T00:00:00Z"}
expect:
  Widget ops/one: "keep: --older"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: with consent, an older resource is deleted
flags: {older: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops, creationTimestamp: "2025-01-01T00:00:00Z"}
expect:
  Widget ops/one: delete
---
name: a StatefulSet's claim stays
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
    spec:
      template: {spec: {containers: [{name: a, image: db, envFrom: [{secretRef: {name: password}}]}]}}
      volumeClaimTemplates: [{metadata: {name: data}}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-db-0, namespace: ops}
expect:
  Widget ops/one: delete
  StatefulSet ops/db: delete
  PersistentVolumeClaim ops/data-db-0: "keep: holds data"
  Secret ops/password: "keep: pods read it"
---
name: a claim that would be deleted with its owner needs a decision
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
    spec:
      template: {spec: {containers: [{name: a, image: db, envFrom: [{secretRef: {name: password}}]}]}}
      volumeClaimTemplates: [{metadata: {name: data}}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data-db-0
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  StatefulSet ops/db: delete
  PersistentVolumeClaim ops/data-db-0: "ask: --volumes"
  Secret ops/password: keep
---
name: a claim of the manifest needs a decision
manifest:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: cache, namespace: ops}
expect:
  PersistentVolumeClaim ops/cache: "ask: --volumes"
---
name: a kept claim keeps the Secrets beside it
flags: {volumes: keep}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
    spec:
      template: {spec: {containers: [{name: a, image: db, envFrom: [{secretRef: {name: password}}]}]}}
      volumeClaimTemplates: [{metadata: {name: data}}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data-db-0
      namespace: ops
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: StatefulSet ops/db}]
expect:
  Widget ops/one: delete
  StatefulSet ops/db: delete
  PersistentVolumeClaim ops/data-db-0: "keep: says keep"
  Secret ops/password: "keep: pods read it"
---
name: with consent, a claim is deleted with the Secrets beside it
flags: {volumes: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
    spec:
      template: {spec: {containers: [{name: a, image: db, envFrom: [{secretRef: {name: password}}]}]}}
      volumeClaimTemplates: [{metadata: {name: data}}]
  - apiVersion: v1
    kind: Secret
    metadata:
      name: password
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-db-0, namespace: ops}
expect:
  Widget ops/one: delete
  StatefulSet ops/db: delete
  PersistentVolumeClaim ops/data-db-0: delete
  Secret ops/password: delete
---
name: a resource stays where its claims cannot be listed
hidden: [persistentvolumeclaims]
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: "keep: --volumes"
  CustomResourceDefinition widgets.example.com: "keep: custom resources of it are kept"
---
name: with consent, a resource is deleted although claims cannot be listed
hidden: [persistentvolumeclaims]
flags: {volumes: delete}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
expect:
  Widget ops/one: delete
---
name: the keep policy holds
manifest:
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: ops, annotations: {helm.sh/resource-policy: keep}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com, annotations: {helm.sh/resource-policy: keep}}
expect:
  Secret ops/password: "keep: --include-kept"
  CustomResourceDefinition widgets.example.com: "keep: resource-policy"
---
name: the flag overrules the keep policy
flags: {include-kept: "yes"}
manifest:
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: ops, annotations: {helm.sh/resource-policy: keep}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com, annotations: {helm.sh/resource-policy: keep}}
---
name: a CRD from crds/ stays
crdFolder:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
expect:
  CustomResourceDefinition gadgets.example.com: "keep: --crds"
---
name: with consent, a CRD from crds/ is deleted
flags: {crds: delete}
crdFolder:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
expect:
  CustomResourceDefinition gadgets.example.com: delete
---
name: a CRD that another release ships stays, whatever the flag says
flags: {crds: delete}
crdFolder:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
shippedByAnother:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
expect:
  CustomResourceDefinition gadgets.example.com: "keep: other/b"
---
name: a CRD with resources left stays, whatever the flag says
flags: {crds: delete}
crdFolder:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
objects:
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: one, namespace: team}
expect:
  CustomResourceDefinition gadgets.example.com: "keep: custom resources of it are kept"
  Gadget team/one: "keep: does not reconcile"
---
name: another's CRD stays, whatever the flag says
flags: {crds: delete}
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.example.com
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
expect:
  CustomResourceDefinition widgets.example.com: "keep: other/b"
---
name: a namespace that the release did not create is not ours
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, managedFields: [{manager: kubectl-create}]}
---
name: a namespace that was created for the release is deleted
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, annotations: {dunnage.dev/created-for: ops/a}, managedFields: [{manager: dunnage}]}
expect:
  Namespace ops: delete
---
name: an API that does not answer keeps no namespace if its APIService goes with the release
hidden: [metrics.example.com/v1]
manifest:
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.metrics.example.com}
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, annotations: {dunnage.dev/created-for: ops/a}, managedFields: [{manager: dunnage}]}
expect:
  Namespace ops: delete
---
name: someone else's API that does not answer keeps the namespace
hidden: [metrics.example.com/v1]
objects:
  - apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.metrics.example.com, managedFields: [{manager: kubectl-create}]}
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, annotations: {dunnage.dev/created-for: ops/a}, managedFields: [{manager: dunnage}]}
expect:
  Namespace ops: "keep: not everything in it could be listed"
---
name: a namespace that holds other things stays
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, annotations: {dunnage.dev/created-for: ops/a}, managedFields: [{manager: dunnage}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: notes, namespace: ops, managedFields: [{manager: kubectl-create}]}
expect:
  Namespace ops: "keep: ConfigMap ops/notes"
---
name: the manifest's keep policy holds beside empty fields, and although someone took it from the object
manifest:
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: ops, labels: null, annotations: {helm.sh/resource-policy: keep, note: null}}
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: ops, annotations: {helm.sh/resource-policy: null}}
expect:
  Secret ops/password: "keep: --include-kept"
---
name: the keep policy is read as Helm reads it
manifest:
  - apiVersion: v1
    kind: Secret
    metadata: {name: password, namespace: ops, annotations: {helm.sh/resource-policy: " Keep"}}
expect:
  Secret ops/password: keep
---
name: a volume that is retained is listed as kept
flags: {volumes: delete}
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
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: b
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: a}
    spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {uid: PersistentVolumeClaim ops/a}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: b}
    spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {uid: PersistentVolumeClaim ops/b}}
expect:
  Widget ops/one: delete
  PersistentVolumeClaim ops/a: delete
  PersistentVolumeClaim ops/b: delete
  PersistentVolume a: "keep: still there"
  PersistentVolume b: delete
---
name: an owned claim stays if it is older, or another release's
flags: {volumes: delete}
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
      creationTimestamp: "2025-01-01T00:00:00Z"
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: b
      namespace: ops
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
      annotations: {meta.helm.sh/release-name: b, meta.helm.sh/release-namespace: other}
      managedFields: [{manager: helm}]
expect:
  Widget ops/one: delete
  PersistentVolumeClaim ops/a: "keep: older"
  PersistentVolumeClaim ops/b: "keep: other/b"
---
name: a dependent with the keep policy stays
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: notes
      namespace: ops
      annotations: {helm.sh/resource-policy: keep}
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
expect:
  Widget ops/one: delete
  ConfigMap ops/notes: "keep: --include-kept"
---
name: a namespace that a resource owns stays while it holds other things
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: tenant
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: notes, namespace: tenant}
expect:
  Widget ops/one: delete
  Namespace tenant: "keep: tenant/notes"
---
name: a namespace stays if a person has set up its default ServiceAccount
objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: ops, annotations: {dunnage.dev/created-for: ops/a}, managedFields: [{manager: dunnage}]}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: default, namespace: ops, managedFields: [{manager: kubectl-patch}]}
expect:
  Namespace ops: "keep: ops/default"
