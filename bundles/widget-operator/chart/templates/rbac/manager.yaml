{{- define "widget-operator.manager.rules" }}
- apiGroups:
    - example.com
  resources:
    - widgets
  verbs:
    - get
    - list
    - watch
    - update
    - patch
- apiGroups:
    - example.com
  resources:
    - widgets/status
    - widgets/finalizers
  verbs:
    - get
    - update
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
    - update
    - patch
    - delete
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - get
    - list
    - watch
    - create
    - update
    - patch
    - delete
{{- end }}

{{- define "widget-operator.manager.ownRules" }}
- apiGroups:
    - ""
  resources:
    - secrets
  verbs:
    - create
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
    - widget-operator
  verbs:
    - get
    - update
    - patch
{{- end }}

{{- if not (.Values.crds).only }}
{{- $account := include "widget-operator.manager.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "manager") }}
{{- $values := .Values.serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "widget-operator.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-manager" (include "widget-operator.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "widget-operator.manager.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "widget-operator.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "widget-operator.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- $rules := include "widget-operator.manager.ownRules" . }}
{{- include "widget-operator.grant" (merge (dict "name" (print $stem ":own") "namespace" .Release.Namespace "rules" $rules) $common) }}
{{- end }}
{{- end }}
