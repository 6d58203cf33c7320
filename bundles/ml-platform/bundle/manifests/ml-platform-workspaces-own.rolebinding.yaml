apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ml-platform-workspaces-own
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ml-platform-workspaces-own
subjects:
  - kind: ServiceAccount
    name: ml-platform-workspaces
