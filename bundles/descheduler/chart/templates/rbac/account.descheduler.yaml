{{- define "descheduler.account.descheduler.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - nodes
    - pods
  verbs:
    - get
    - list
    - watch
- apiGroups:
    - ""
  resources:
    - pods/eviction
  verbs:
    - create
{{- end }}

{{- if not (.Values.crds).only }}
{{- $account := "descheduler" }}
{{- $labels := list (dict "app.kubernetes.io/component" "operand") }}
apiVersion: v1
kind: ServiceAccount
{{ include "descheduler.metadata" (dict "root" . "name" $account "labels" $labels) }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-account.descheduler" (include "descheduler.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "descheduler.account.descheduler.clusterRules" . }}
{{- include "descheduler.grant" (merge (dict "name" (print $stem ":cluster") "namespace" "" "rules" $rules) $common) }}
{{- end }}
{{- end }}
