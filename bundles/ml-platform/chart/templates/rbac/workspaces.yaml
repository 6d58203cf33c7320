{{- define "ml-platform.workspaces.rules" }}
- apiGroups:
    - ml.example.com
  resources:
    - workspaces
    - workspaces/status
  verbs:
    - get
    - list
    - watch
    - patch
- apiGroups:
    - apps
  resources:
    - statefulsets
  verbs:
    - get
    - list
    - watch
    - create
    - patch
{{- end }}

{{- define "ml-platform.workspaces.ownRules" }}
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
    - ml-platform-workspaces
  verbs:
    - get
    - update
    - patch
{{- end }}

{{- if not (.Values.crds).only }}
{{- $account := include "ml-platform.workspaces.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "workspaces") }}
{{- $values := .Values.serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "ml-platform.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-workspaces" (include "ml-platform.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "ml-platform.workspaces.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "ml-platform.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "ml-platform.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- $rules := include "ml-platform.workspaces.ownRules" . }}
{{- include "ml-platform.grant" (merge (dict "name" (print $stem ":own") "namespace" .Release.Namespace "rules" $rules) $common) }}
{{- end }}
{{- end }}
