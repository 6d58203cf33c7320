name: a binding to a ServiceAccount that is gone
with: [dangling]
expect:
  dangling-binding ClusterRoleBinding left: [risky, ops/gone does not exist, ClusterRole view, kubectl delete]
---
name: a binding with another subject is in use
with: [dangling]
objects:
  ClusterRoleBinding left:
    subjects: [{kind: ServiceAccount, name: gone, namespace: ops}, {kind: Group, name: admins}]
---
name: a workload waits for that ServiceAccount
with: [operator]
without: [ServiceAccount ops/manager]
---
name: the bindings of Kubernetes and of a distribution
objects:
  ClusterRoleBinding kube-dns:
    metadata: {labels: {kubernetes.io/bootstrapping: rbac-defaults}}
    subjects: [{kind: ServiceAccount, name: kube-dns, namespace: kube-system}]
  ClusterRoleBinding vendor:cloud:
    subjects: [{kind: ServiceAccount, name: cloud-provider, namespace: kube-system}]
  RoleBinding kube-system/metrics:auth-reader:
    subjects: [{kind: ServiceAccount, name: metrics}]
expect:
  dangling-binding RoleBinding kube-system/metrics:auth-reader: [-n kube-system]
---
name: a release that exists binds an optional account
with: [dangling, record]
objects:
  ClusterRoleBinding left: {metadata: {annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}}}
---
name: so does a chart that helm template rendered
with: [dangling, operator]
objects:
  ClusterRoleBinding left: {metadata: {labels: {app.kubernetes.io/instance: a}}}
  Deployment ops/manager: {metadata: {labels: {app.kubernetes.io/instance: a}}}
---
name: and an operator that binds ahead of time
with: [dangling, admin]
objects:
  ClusterRoleBinding left: {metadata: {managedFields: [{manager: robot}]}}
---
name: Argo CD in another cluster has it
with: [dangling]
objects:
  ClusterRoleBinding left: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:rbac/ClusterRoleBinding:/left"}}}
---
name: its Application is gone from this cluster's Argo CD
with: [dangling]
objects:
  Application argocd/other: {apiVersion: argoproj.io/v1alpha1}
  ClusterRoleBinding left: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:rbac/ClusterRoleBinding:/left"}}}
expect:
  dangling-binding ClusterRoleBinding left: []
