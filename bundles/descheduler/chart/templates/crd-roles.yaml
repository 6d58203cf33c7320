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
{{ include "descheduler.metadata" (dict "root" $ "name" (print (include "descheduler.clustername" $) ":" $role) "namespace" "" "labels" (list $aggregate)) }}
rules:
  - apiGroups: ["scheduling.example.com"]
    resources:
      - "deschedulers"
      {{- if eq $role "admin" }}
      - deschedulers/status
      - deschedulers/finalizers
      {{- end }}
      {{- if ne $role "view" }}
      - deschedulers/scale
      {{- end }}
    verbs: {{ toJson $allowed }}
{{- end }}
{{- end }}
