apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: batch-scheduler-scheduler-own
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
      - batch-scheduler
    verbs:
      - get
      - update
      - patch
