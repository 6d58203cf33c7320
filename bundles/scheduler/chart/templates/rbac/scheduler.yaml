{{- define "batch-scheduler.scheduler.rules" }}
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - get
    - list
    - watch
- apiGroups:
    - ""
  resources:
    - pods/binding
    - events
  verbs:
    - create
{{- end }}

{{- define "batch-scheduler.scheduler.ownRules" }}
- apiGroups:
    - coordination.k8s.io
  resources:
    - leases
  verbs:
    - create
- apiGroups:
    - coordination.k8s.io
  resources:
    - leases
  resourceNames:
    - batch-scheduler
  verbs:
    - get
    - update
    - patch
{{- end }}

{{- define "batch-scheduler.scheduler.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - nodes
  verbs:
    - get
    - list
    - watch
{{- end }}

{{- if not (.Values.crds).only }}
{{- $account := include "batch-scheduler.scheduler.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "scheduler") }}
{{- $values := .Values.serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "batch-scheduler.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-scheduler" (include "batch-scheduler.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "batch-scheduler.scheduler.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "batch-scheduler.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "batch-scheduler.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- $rules := include "batch-scheduler.scheduler.ownRules" . }}
{{- include "batch-scheduler.grant" (merge (dict "name" (print $stem ":own") "namespace" .Release.Namespace "rules" $rules) $common) }}
{{- $rules := include "batch-scheduler.scheduler.clusterRules" . }}
{{- include "batch-scheduler.grant" (merge (dict "name" (print $stem ":cluster") "namespace" "" "rules" $rules) $common) }}
{{- end }}
{{- end }}
