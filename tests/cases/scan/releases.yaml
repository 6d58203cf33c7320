name: an object of a release that exists
with: [installed, record]
---
name: also under Helm's ConfigMap driver
with: [installed]
objects:
  ConfigMap ops/sh.helm.release.v1.a.v1: {metadata: {labels: {owner: helm, name: a, version: "1", status: deployed}}}
---
name: a release that was uninstalled with its history kept is gone, and anything may read a ConfigMap
with: [installed, record]
objects:
  Secret ops/sh.helm.release.v1.a.v1: {metadata: {labels: {status: uninstalled}}}
expect:
  release-gone ConfigMap ops/settings: [left by a;, dunnage uninstall --dry-run a -n ops, destroys nothing]
---
name: a kept object
with: [installed]
objects:
  ConfigMap ops/settings: {metadata: {annotations: {helm.sh/resource-policy: keep}}}
---
name: a copy, or a rendered chart with Helm's annotations
with: [installed]
objects:
  ConfigMap ops/settings: {metadata: {managedFields: [{manager: kubectl-create}]}}
---
name: a release that was handed to kubectl
with: [installed]
objects:
  ConfigMap ops/settings: {metadata: {managedFields: [{manager: helm}, {manager: kubectl-client-side-apply}]}}
---
name: or to Argo CD
with: [installed]
objects:
  Application argocd/shop: {apiVersion: argoproj.io/v1alpha1}
  ConfigMap ops/settings: {metadata: {labels: {app.kubernetes.io/instance: shop}}}
---
name: Flux keeps the record in another namespace
with: [installed]
objects:
  HelmRelease flux/a: {apiVersion: helm.toolkit.fluxcd.io/v2}
  ConfigMap ops/settings: {metadata: {labels: {helm.toolkit.fluxcd.io/name: a}}}
---
name: only what nothing uses is to be deleted
with: [operator]
objects:
  ServiceAccount ops/manager: &left
    metadata:
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]
  ClusterRole manager: *left
  Service ops/manager: *left
  ServiceAccount ops/unused: *left
  Role ops/unused: *left
  PersistentVolumeClaim ops/data: *left
expect:
  release-gone ServiceAccount ops/manager: [destroys nothing]
  release-gone ClusterRole manager: [destroys nothing]
  release-gone Service ops/manager: [destroys nothing]
  release-gone PersistentVolumeClaim ops/data: [destroys nothing]
  release-gone ServiceAccount ops/unused: [kubectl delete --wait=false serviceaccount/unused -n ops]
  release-gone Role ops/unused: [kubectl delete]
---
name: nothing is to be deleted of a release that runs without its record
with: [operator]
objects:
  Deployment ops/manager: &left
    metadata:
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]
  Role ops/unused: *left
expect:
  release-gone Deployment ops/manager: [destroys nothing]
  release-gone Role ops/unused: [A workload of it is still there, destroys nothing]
---
name: a hook is known by its label
with: [record]
objects:
  ServiceAccount ops/a-hook:
    metadata: {annotations: &hook {helm.sh/hook: pre-install}, labels: {release: a}, managedFields: [{manager: helm}]}
  ServiceAccount ops/b-hook:
    metadata: {annotations: *hook, labels: {release: b}, managedFields: [{manager: helm}]}
  ServiceAccount ops/rendered-hook:
    metadata: {annotations: *hook, labels: {release: c}, managedFields: [{manager: kubectl-create}]}
expect:
  release-gone ServiceAccount ops/b-hook: [is a hook of the Helm release b, kubectl delete]
---
name: a CSV with its copy
with: [olm]
---
name: an upgrade leaves the old version's name on a role
with: [olm]
objects:
  Role team/acme: {metadata: {labels: {olm.owner: acme.v0.9.0}}}
---
name: a copy does not stand for a CSV that is gone
with: [olm]
without: [ClusterServiceVersion ops/acme.v1.0.0]
expect:
  csv-gone ClusterServiceVersion team/acme.v1.0.0: [left by acme;, ops/acme.v1.0.0]
  csv-gone Role team/acme: [left by acme;, kubectl delete]
---
name: only the newest revision can be pending, and a client gets time
with: [record]
objects:
  Secret ops/sh.helm.release.v1.a.v2:
    metadata: {labels: {owner: helm, name: a, version: "2", status: pending-upgrade}}
  Secret ops/sh.helm.release.v1.b.v9:
    metadata: {labels: {owner: helm, name: b, version: "9", status: pending-upgrade}}
  Secret ops/sh.helm.release.v1.b.v10:
    metadata: {labels: {owner: helm, name: b, version: "10", status: deployed}}
  Secret ops/sh.helm.release.v1.c.v1:
    metadata:
      labels: {owner: helm, name: c, version: "1", status: uninstalling}
      managedFields: [{manager: helm, time: "2026-01-31T23:59:00Z"}]
  ConfigMap ops/sh.helm.release.v1.d.v1:
    metadata: {labels: {owner: helm, name: d, version: "1", status: pending-install}}
expect:
  pending-release Secret ops/sh.helm.release.v1.a.v2: [left by a;, pending-upgrade, dunnage recover a -n ops]
  pending-release ConfigMap ops/sh.helm.release.v1.d.v1: [HELM_DRIVER=configmap]
