{{- if not (.Values.crds).only }}
{{- $account := include "batch-scheduler.admission.serviceAccount" . }}
{{- $labels := list (dict "app.kubernetes.io/component" "admission") }}
{{- $values := (index .Values.workloads "admission").serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "batch-scheduler.metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
{{- end }}
