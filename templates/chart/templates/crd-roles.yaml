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
{{ include "[[ chart ]].metadata" (dict "root" $ "name" (print (include "[[ chart ]].clustername" $) ":" $role) "namespace" "" "labels" (list $aggregate)) }}
rules:
[%- for crd in namespaced_crds %]
  - apiGroups: [[ crd.groups ]]
    resources:
      - "[[ crd.plural ]]"
      {{- if eq $role "admin" }}
      - [[ crd.plural ]]/status
      - [[ crd.plural ]]/finalizers
      {{- end }}
      {{- if ne $role "view" }}
      - [[ crd.plural ]]/scale
      {{- end }}
    verbs: {{ toJson $allowed }}
[%- endfor %]
{{- end }}
{{- end }}
