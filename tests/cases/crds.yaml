# CRDs that Helm's record does not list.
flags: {crds: delete}
manifest:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-operator}
    rules:
      - {apiGroups: [example.com], resources: [widgets, widgets/status, gadgets, gadgets/status], verbs: [list, watch, update]}
      - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create]}
---
name: a CRD that Helm made just before the release, and that it reconciles, came with it
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2026-01-01T23:59:15Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: one, namespace: ops}
expect:
  CustomResourceDefinition gadgets.example.com: "delete: came with"
  Gadget ops/one: delete
---
name: if another release began in between, it is suspect
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2026-01-01T23:59:15Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: sh.helm.release.v1.b.v1
      namespace: other
      labels: {owner: helm, name: b, version: "1"}
      creationTimestamp: "2026-01-01T23:59:20Z"
expect:
  CustomResourceDefinition gadgets.example.com: "suspect: --chart"
---
name: an old CRD from Helm that the release reconciles is suspect, and its resources stay
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2025-01-01T00:00:00Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: one, namespace: ops}
expect:
  CustomResourceDefinition gadgets.example.com: "suspect: resources (1)"
---
name: once included, it is judged like the others
flags: {include: CustomResourceDefinition/gadgets.example.com}
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2025-01-01T00:00:00Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: one, namespace: ops}
expect:
  CustomResourceDefinition gadgets.example.com: delete
  Gadget ops/one: delete
---
name: a CRD that a person installed is reported as kept
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: kubectl-create}]
      creationTimestamp: "2025-01-01T00:00:00Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
expect:
  CustomResourceDefinition gadgets.example.com: "keep: something else installed"
---
name: a CRD that another release ships is accounted for
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2026-01-01T23:59:15Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
shippedByAnother:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
---
name: a CRD that another controller reconciles is accounted for
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2025-01-01T00:00:00Z"
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: gadgets, namespace: other}
    spec: {template: {spec: {serviceAccountName: gadgets, containers: [{name: c0, image: "example.com/gadgets:1"}]}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: gadgets}
    roleRef: {kind: ClusterRole, name: gadgets}
    subjects: [{kind: ServiceAccount, name: gadgets, namespace: other}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: gadgets}
    rules: [{apiGroups: [example.com], resources: [gadgets, gadgets/status], verbs: [watch, update]}]
---
name: a CRD that dunnage created for the release is its own at any age
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: helm}]
      creationTimestamp: "2025-01-01T00:00:00Z"
      annotations: {dunnage.dev/created-for: ops/a}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
expect:
  CustomResourceDefinition gadgets.example.com: "delete: made for"
---
name: a CRD that a resource owns stays while resources of it do
flags: {elsewhere: keep}
objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: one, namespace: ops}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: gadgets.example.com
      managedFields: [{manager: manager}]
      ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: one, uid: Widget ops/one}]
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: one, namespace: team}
expect:
  Widget ops/one: delete
  CustomResourceDefinition gadgets.example.com: "keep: custom resources of it are kept"
  Gadget team/one: "keep: says keep"
---
name: a CRD that a common manager made is suspect
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com, managedFields: [{manager: manager}]}
    spec: {group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}}
expect:
  CustomResourceDefinition gadgets.example.com: "suspect: may have created"
