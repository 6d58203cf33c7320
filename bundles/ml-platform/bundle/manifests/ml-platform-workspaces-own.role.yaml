apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ml-platform-workspaces-own
rules:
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
      - ml-platform-workspaces
    verbs:
      - get
      - update
      - patch
