# An ordinary chart of an operator that reconciles Widgets everywhere.
manifest:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: widget-operator, namespace: ops, labels: {app.kubernetes.io/name: widget-operator}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: widget-operator}
    rules:
      - {apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [list, watch, update]}
      - {apiGroups: ["", apps, coordination.k8s.io], resources: [secrets, configmaps, services, statefulsets, leases], verbs: [create]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: widget-operator}
    roleRef: {kind: ClusterRole, name: widget-operator}
    subjects: [{kind: ServiceAccount, name: widget-operator, namespace: ops}]
  - apiVersion: v1
    kind: Service
    metadata: {name: widget-operator, namespace: ops}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: widget-operator, namespace: ops}
    spec:
      template:
        spec:
          serviceAccountName: widget-operator
          containers: [{name: manager, image: "example.com/acme/widget-operator:1", command: [/manager]}]
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: sh.helm.release.v1.a.v1, namespace: ops, labels: {owner: helm, name: a}}
expect:
  Secret ops/sh.helm.release.v1.a.v1: delete
