{{- define "zqstored.manager.rules" }}
- apiGroups:
    - zqstored.test
  resources:
    - widgets
  verbs:
    - get
    - list
    - watch
    - patch
- apiGroups:
    - zqstored.test
  resources:
    - widgets/status
  verbs:
    - patch
- apiGroups:
    - apps
  resources:
    - deployments
  verbs:
    - create
    - patch
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - create
    - patch
    - delete
{{- end }}

{{- define "zqstored.manager.ownRules" }}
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

{{- if not .Values.crds.only }}
{{- $account := include "zqstored.manager.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "manager") }}
{{- $values := .Values.serviceAccount }}
{{- if $values.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "zqstored.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $stem := printf "%s-manager" (include "zqstored.clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
{{- $rules := include "zqstored.manager.rules" . }}
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "zqstored.watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "zqstored.grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
{{- $rules := include "zqstored.manager.ownRules" . }}
{{- include "zqstored.grant" (merge (dict "name" (print $stem ":own") "namespace" .Release.Namespace "rules" $rules) $common) }}
{{- end }}
{{- end }}
