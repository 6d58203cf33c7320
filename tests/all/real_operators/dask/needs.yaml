# The cluster checks who may block an owner's deletion, as OpenShift does, and the chart grants no such right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: block-owner-deletion}
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters/finalizers, daskworkergroups/finalizers, daskjobs/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: block-owner-deletion}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: block-owner-deletion}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:dask-operator"}]
