{{- define "descheduler.uninstall.watchedRules" }}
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
- apiGroups:
    - scheduling.example.com
  resources:
    - deschedulers
  verbs:
    - get
    - list
    - patch
    - delete
    - deletecollection
- apiGroups:
    - apps
  resources:
    - deployments
  verbs:
    - get
    - list
    - patch
    - delete
{{- end }}

{{- define "descheduler.uninstall.ownRules" }}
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
    - {{ include "descheduler.text" (print "dunnage-" $.Release.Name) }}
  verbs:
    - get
    - patch
- apiGroups:
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "descheduler.text" (print "dunnage-" $.Release.Name "-deschedulers.scheduling.example.com") }}
  verbs:
    - delete
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "descheduler.operator.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "descheduler.operator.name" . | quote }}], verbs: ["get","patch"]}
{{- end }}

{{- define "descheduler.uninstall.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - list
- apiGroups:
    - scheduling.example.com
  resources:
    - deschedulers
  verbs:
    - list
{{- end }}

{{- if .Values.hooks.enabled }}
{{- include "descheduler.resolveCrds" . }}
{{- $removable := list }}
{{- range .crds }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- if not .Values.crds.only }}
{{- range splitList "," (include "descheduler.watched" .) }}
{{- $_ := set $grants . (include "descheduler.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "descheduler.operator.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "descheduler.operator.name" .) " " (join "," $selector)) }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "descheduler.uninstall.ownRules" .)) }}
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
{{- $clusterWide := not (empty (or $removable (hasKey $grants ""))) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "descheduler.uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict "WORKLOADS" (join "\n" $workloads) "WEBHOOKS" (join " " $webhooks) "CLUSTER_WIDE" $clusterWide }}
{{- include "descheduler.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "script" "uninstall.sh" "grants" $grants "env" $env) }}
{{- end }}
