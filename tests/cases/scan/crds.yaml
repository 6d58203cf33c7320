name: a CRD without its operator, with all that deleting it destroys
with: [widgets]
objects:
  Widget other/two: {metadata: {finalizers: [acme.io/cleanup]}}
  PersistentVolumeClaim team/data:
    metadata: {ownerReferences: [{apiVersion: acme.io/v1, kind: Widget, uid: Widget team/one}]}
expect:
  abandoned-crd CRD widgets.acme.io:
    - risky
    - 2 resources in other, team
    - kubectl delete --wait=false customresourcedefinition.apiextensions.k8s.io/widgets.acme.io
    - 1 PersistentVolumeClaim, the data in those
    - scan again
---
name: a kind of a live operator's group that it has no rights on
with: [widgets, operator]
objects:
  CRD gadgets.acme.io: {spec: {versions: [{name: v1, subresources: {status: {}}}]}}
---
name: a kind that a workload only reads or creates is its data, and the rest of the group is still left
with: [widgets, operator]
objects:
  CRD monitors.acme.io: {}
  CRD rules.acme.io: {}
  ClusterRole manager: {rules: [{apiGroups: [acme.io], resources: [monitors], verbs: [get, create]}]}
expect:
  abandoned-crd CRD widgets.acme.io: [1 resource in team]
  abandoned-crd CRD rules.acme.io: [0 resources]
---
name: people's data never had a controller
objects:
  CRD teams.acme.io: {}
  Team hr/red: {metadata: {managedFields: [{manager: kubectl-edit, subresource: status}]}}
undecided: [teams.acme.io]
---
name: a status that a program wrote shows that there was one
objects:
  CRD teams.acme.io: {}
  Team hr/red: {metadata: {managedFields: [{manager: kopf, fieldsV1: {"f:status": {}}}]}}
expect:
  abandoned-crd CRD teams.acme.io: []
---
name: a standard API comes with the cluster
objects:
  CRD gateways.gateway.networking.k8s.io: {spec: {versions: [{name: v1, subresources: {status: {}}}]}}
undecided: [gateways.gateway.networking.k8s.io]
---
name: a CRD from the crds/ of a release that is gone
objects:
  CRD teams.acme.io: {metadata: {managedFields: [{manager: helm}]}}
expect:
  abandoned-crd CRD teams.acme.io: []
---
name: a release that only ships CRDs
with: [widgets, record]
shipped: [CRD widgets.acme.io]
---
name: a CSV that owns it
with: [widgets, olm]
objects:
  ClusterServiceVersion ops/acme.v1.0.0: {spec: {customresourcedefinitions: {owned: [{name: widgets.acme.io}]}}}
---
name: a kept CRD that a new install uses
with: [widgets, operator]
objects:
  CRD widgets.acme.io:
    metadata:
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops, helm.sh/resource-policy: keep}
      managedFields: [{manager: helm}]
---
name: a kept CRD that nothing uses
with: [widgets]
objects:
  CRD widgets.acme.io:
    metadata:
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops, helm.sh/resource-policy: keep}
      managedFields: [{manager: helm}]
expect:
  abandoned-crd CRD widgets.acme.io: [left by a;, kept on purpose by the Helm release ops/a]
---
name: a workload with wildcard rights may be the controller
with: [widgets, admin]
undecided: [widgets.acme.io]
---
name: it is, if it is named after the group
with: [widgets, admin]
objects:
  Deployment tools/robot: {spec: {template: {spec: {containers: [{image: "example.com/acme-operator:1"}]}}}}
---
name: or if it wrote a status
with: [widgets, admin]
objects:
  Widget team/one: {metadata: {managedFields: [{manager: robot, subresource: status}]}}
---
name: beside it, a CRD whose release is gone is named, and not to be deleted unseen
with: [widgets, admin]
objects:
  CRD widgets.acme.io: {metadata: {managedFields: [{manager: helm}]}}
expect:
  abandoned-crd CRD widgets.acme.io: [Deployment tools/robot, kubectl get widgets.acme.io, destroys nothing]
---
name: Argo CD's wildcard is for installing
with: [widgets, admin]
objects:
  Deployment tools/robot: {spec: {template: {spec: {containers: [{image: "example.com/argocd:3"}]}}}}
expect:
  abandoned-crd CRD widgets.acme.io: [kubectl delete]
---
name: a wildcard that only reads reconciles nothing
with: [widgets, admin]
objects:
  ClusterRole cluster-admin: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]}
expect:
  abandoned-crd CRD widgets.acme.io: [kubectl delete]
---
name: rights can come through a group
with: [widgets, operator]
objects:
  ClusterRoleBinding manager: {subjects: [{kind: Group, name: "system:serviceaccounts:ops"}]}
---
name: a controller of a managed control plane is a user
with: [widgets, operator]
without: [Deployment ops/manager]
objects:
  ClusterRoleBinding manager: {subjects: [{kind: User, name: "vendor:widgets"}]}
---
name: a controller can be a bare pod
with: [widgets, operator]
without: [Deployment ops/manager]
objects:
  Pod ops/manager: {spec: {serviceAccountName: manager}}
---
name: or a CronJob
with: [widgets, operator]
without: [Deployment ops/manager]
objects:
  CronJob ops/manager: {spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: manager}}}}}}
---
name: a ServiceAccount without a workload may be used from outside
with: [widgets, operator]
without: [Deployment ops/manager]
objects:
  Pod ops/manager: {spec: {serviceAccountName: manager}, status: {phase: Succeeded}}
expect:
  abandoned-crd CRD widgets.acme.io: [ServiceAccount ops/manager, destroys nothing]
---
name: a release that exists has one of its resources
with: [widgets, record]
objects:
  Widget team/one: {metadata: {annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}}}
expect:
  abandoned-crd CRD widgets.acme.io: [Widget team/one belongs to something, destroys nothing]
---
name: its resources own those of a live operator
with: [widgets, operator]
objects:
  CRD stacks.other.io: {spec: {versions: [{name: v1, subresources: {status: {}}}]}}
  Stack team/shop: {apiVersion: other.io/v1}
  Widget team/one: {metadata: {ownerReferences: [{apiVersion: other.io/v1, kind: Stack, uid: Stack team/shop}]}}
expect:
  abandoned-crd CRD stacks.other.io: [take along the Widget team/one, destroys nothing]
---
name: a CRD that a resource of an abandoned one owns
with: [widgets]
objects:
  CRD labels.rules.acme.io:
    metadata: {ownerReferences: [{apiVersion: acme.io/v1, kind: Widget, uid: Widget team/one}]}
    spec: {versions: [{name: v1, subresources: {status: {}}}]}
expect:
  abandoned-crd CRD widgets.acme.io: [left by acme.io, 1 CustomResourceDefinition]
  abandoned-crd CRD labels.rules.acme.io: [left by acme.io]
