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
{{ include "widget-operator.metadata" (dict "root" $ "name" (print (include "widget-operator.clustername" $) ":" $role) "namespace" "" "labels" (list $aggregate)) }}
rules:
  - apiGroups: ["example.com"]
    resources:
      - "widgets"
      {{- if eq $role "admin" }}
      - widgets/status
      - widgets/finalizers
      {{- end }}
      {{- if ne $role "view" }}
      - widgets/scale
      {{- end }}
    verbs: {{ toJson $allowed }}
{{- end }}
{{- end }}
