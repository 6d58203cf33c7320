{{- define "ml-platform.training.rules" }}
- apiGroups:
    - training.example.com
  resources:
    - trainingjobs
    - trainingjobs/status
  verbs:
    - get
    - list
    - watch
    - patch
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - get
    - list
    - watch
    - create
    - delete
{{- end }}

{{- if and (not (.Values.crds).only) (dig "training" "enabled" true $.Values.AsMap) }}
{{- $account := include "ml-platform.training.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "training") }}
{{- $values := (index .Values.workloads "training").serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "ml-platform.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-training" (include "ml-platform.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "ml-platform.training.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "ml-platform.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "ml-platform.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- end }}
{{- end }}
