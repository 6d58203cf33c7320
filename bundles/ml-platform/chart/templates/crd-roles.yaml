{{- /* Adds the resources to Kubernetes's own roles. Without that, a namespace's admin could not grant the operator's rules. */}}
{{- if and (.Values.crds).aggregateRoles (ne (toString (.Values.crds).policy) "skip") }}
{{- $verbs := dict
  "view" (list "get" "list" "watch")
  "edit" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection")
  "admin" (list "*") }}
{{- range $role, $allowed := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{- $aggregate := dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true" }}
{{ include "ml-platform.metadata" (dict "root" $ "name" (print (include "ml-platform.clustername" $) ":" $role) "namespace" "" "labels" (list $aggregate)) }}
rules:
  - apiGroups: ["training.example.com"]
    resources:
      - "trainingjobs"
      {{- if eq $role "admin" }}
      - trainingjobs/status
      - trainingjobs/finalizers
      {{- end }}
      {{- if ne $role "view" }}
      - trainingjobs/scale
      {{- end }}
    verbs: {{ toJson $allowed }}
  - apiGroups: ["ml.example.com"]
    resources:
      - "workspaces"
      {{- if eq $role "admin" }}
      - workspaces/status
      - workspaces/finalizers
      {{- end }}
      {{- if ne $role "view" }}
      - workspaces/scale
      {{- end }}
    verbs: {{ toJson $allowed }}
{{- end }}
{{- end }}
