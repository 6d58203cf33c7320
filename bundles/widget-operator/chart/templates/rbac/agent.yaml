{{- define "widget-operator.agent.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - nodes
  verbs:
    - get
{{- end }}

{{- if and (not (.Values.crds).only) ($.Values.agent).enabled }}
{{- $account := include "widget-operator.agent.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "agent") }}
{{- $values := (index .Values.workloads "agent").serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "widget-operator.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-agent" (include "widget-operator.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "widget-operator.agent.clusterRules" . }}
{{- include "widget-operator.grant" (merge (dict "name" (print $stem ":cluster") "namespace" "" "rules" $rules) $common) }}
{{- end }}
{{- end }}
