apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widget-operator-manager-own
rules:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - widget-operator
    verbs:
      - get
      - update
      - patch
