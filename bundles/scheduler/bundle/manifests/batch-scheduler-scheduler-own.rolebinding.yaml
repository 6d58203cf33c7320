apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: batch-scheduler-scheduler-own
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: batch-scheduler-scheduler-own
subjects:
  - kind: ServiceAccount
    name: batch-scheduler-scheduler
