{{- define "descheduler.operator.rules" }}
- apiGroups:
    - scheduling.example.com
  resources:
    - deschedulers
    - deschedulers/status
  verbs:
    - get
    - list
    - watch
    - patch
- apiGroups:
    - apps
  resources:
    - deployments
  verbs:
    - get
    - list
    - watch
    - create
    - patch
{{- end }}

{{- if not (.Values.crds).only }}
{{- $account := include "descheduler.operator.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "operator") }}
{{- $values := .Values.serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "descheduler.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-operator" (include "descheduler.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "descheduler.operator.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "descheduler.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "descheduler.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- end }}
{{- end }}
