apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widget-operator-manager-own
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: widget-operator-manager-own
subjects:
  - kind: ServiceAccount
    name: widget-operator-manager
