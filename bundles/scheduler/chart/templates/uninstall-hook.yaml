{{- define "batch-scheduler.uninstall.watchedRules" }}
- apiGroups:
    - apps
  resources:
    - statefulsets
  verbs:
    - get
    - list
    - patch
- apiGroups:
    - ""
  resources:
    - persistentvolumeclaims
  verbs:
    - get
    - list
    - patch
    - delete
{{- end }}

{{- define "batch-scheduler.uninstall.ownRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
    - pods
  verbs:
    - list
- apiGroups:
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "batch-scheduler.text" (print "dunnage-" $.Release.Name) }}
  verbs:
    - get
    - patch
- apiGroups:
    - coordination.k8s.io
  resources:
    - leases
  resourceNames:
    - batch-scheduler
  verbs:
    - get
    - list
    - patch
    - delete
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "batch-scheduler.scheduler.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "batch-scheduler.scheduler.name" . | quote }}], verbs: ["get","patch"]}
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "batch-scheduler.admission.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "batch-scheduler.admission.name" . | quote }}], verbs: ["get","patch"]}
{{- end }}

{{- define "batch-scheduler.uninstall.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - list
- {apiGroups: [admissionregistration.k8s.io], resources: ["mutatingwebhookconfigurations"], resourceNames: [{{ (include "batch-scheduler.clustername" $) | quote }}], verbs: ["delete"]}
{{- end }}

{{- if .Values.hooks.enabled }}
{{- include "batch-scheduler.resolveCrds" . }}
{{- $removable := list }}
{{- range .crds }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- if not .Values.crds.only }}
{{- range splitList "," (include "batch-scheduler.watched" .) }}
{{- $_ := set $grants . (include "batch-scheduler.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "batch-scheduler.scheduler.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "batch-scheduler.scheduler.name" .) " " (join "," $selector)) }}
{{- $selector := list }}
{{- range $key, $value := include "batch-scheduler.admission.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "batch-scheduler.admission.name" .) " " (join "," $selector)) }}
{{- $webhooks = append $webhooks (print "mutatingwebhookconfigurations/" (include "batch-scheduler.clustername" $)) }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "batch-scheduler.uninstall.ownRules" .)) }}
{{- $clusterWide := true }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "batch-scheduler.uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict "WORKLOADS" (join "\n" $workloads) "WEBHOOKS" (join " " $webhooks) "CLUSTER_WIDE" $clusterWide }}
{{- include "batch-scheduler.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "script" "uninstall.sh" "grants" $grants "env" $env) }}
{{- end }}
