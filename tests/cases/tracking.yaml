# A release that was installed with --track.
name: a stamp without tracking is only a hint
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/token"}
expect:
  Secret ops/token: "suspect: anyone could"
---
objects:
  - apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicy
    metadata:
      name: dunnage-track.ops.a
      creationTimestamp: "2026-01-02T00:00:00Z"
      managedFields: [{manager: dunnage}]
      annotations: {dunnage.dev/created-for: ops/a, dunnage.dev/tracked-accounts: "ops:widget-operator"}
    spec: {matchConstraints: {resourceRules: [{apiGroups: [""], resources: [configmaps, secrets, services]}]}}
  - apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicyBinding
    metadata:
      name: dunnage-track.ops.a
      creationTimestamp: "2026-01-02T00:00:00Z"
      managedFields: [{manager: dunnage}]
      annotations: {dunnage.dev/created-for: ops/a}
    spec: {policyName: dunnage-track.ops.a}
expect:
  MutatingAdmissionPolicy dunnage-track.ops.a: delete
  MutatingAdmissionPolicyBinding dunnage-track.ops.a: delete
---
name: with tracking, what is stamped is deleted, and a copy stays
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      managedFields: [{manager: manager}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/token"}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: copy
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/token"}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: run-x2v4q
      namespace: ops
      generateName: run-
      managedFields: [{manager: manager}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/run-*"}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: run-copy
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/run-*"}
expect:
  Secret ops/token: "delete: created it"
  Secret ops/run-x2v4q: "delete: created it"
---
name: with tracking, what is stamped elsewhere may still be data
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: copy
      namespace: team
      managedFields: [{manager: manager}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/team/copy"}
  - apiVersion: v1
    kind: Service
    metadata:
      name: proxy
      namespace: team
      managedFields: [{manager: manager}]
      annotations: {dunnage.dev/made-by: "ops/a Service/team/proxy"}
expect:
  Secret team/copy: "ask: --elsewhere"
  Service team/proxy: delete
---
name: with tracking, what lacks a stamp is not deleted on a hint
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: common, namespace: ops, managedFields: [{manager: manager}]}
  - apiVersion: v1
    kind: Secret
    metadata: {name: named, namespace: ops, managedFields: [{manager: widget-operator}]}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: labelled
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      labels: {app.kubernetes.io/instance: a, app.kubernetes.io/name: widget-operator}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: own, namespace: ops, annotations: {dunnage.dev/made-by: ops/a ConfigMap/ops/own}}
expect:
  ConfigMap ops/own: delete
  Secret ops/named: "suspect: did not stamp"
  Secret ops/labelled: "keep: made it"
---
name: tracking says nothing of a kind that it does not cover, or of what is older
objects:
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata:
      name: forged
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      annotations: {dunnage.dev/made-by: "ops/a Lease/ops/forged"}
  - apiVersion: v1
    kind: Secret
    metadata:
      name: early
      namespace: ops
      managedFields: [{manager: kubectl-create}]
      creationTimestamp: "2025-01-01T00:00:00Z"
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/early"}
expect:
  Lease ops/forged: "suspect: anyone could"
  Secret ops/early: "suspect: anyone could"
---
name: tracking proves nothing once another workload has the ServiceAccount
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: token
      namespace: ops
      managedFields: [{manager: manager}]
      annotations: {dunnage.dev/made-by: "ops/a Secret/ops/token"}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: guest, namespace: ops, managedFields: [{manager: kubectl-create}]}
    spec: {template: {spec: {serviceAccountName: widget-operator}}}
expect:
  Secret ops/token: "suspect: ops/guest"
