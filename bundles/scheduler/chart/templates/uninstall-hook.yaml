{{- define "batch-scheduler.uninstall.watchedRules" }}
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
    - apps
  resources:
    - statefulsets
  verbs:
    - get
    - list
    - patch
- apiGroups:
    - apps
  resources:
    - deployments
    - replicasets
    - daemonsets
  verbs:
    - list
- apiGroups:
    - batch
  resources:
    - jobs
    - cronjobs
  verbs:
    - list
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - list
{{- end }}

{{- define "batch-scheduler.uninstall.ownRules" }}
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - list
- apiGroups:
    - ""
  resources:
    - secrets
    - configmaps
  verbs:
    - get
    - list
- apiGroups:
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "batch-scheduler.text" (print "dunnage-" $.Release.Name) }}
  verbs:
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
    - apps
  resources:
    - statefulsets
  verbs:
    - get
    - list
    - patch
- apiGroups:
    - apps
  resources:
    - deployments
    - replicasets
    - daemonsets
  verbs:
    - list
- apiGroups:
    - batch
  resources:
    - jobs
    - cronjobs
  verbs:
    - list
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - list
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

{{- if (.Values.hooks).enabled }}
{{- include "batch-scheduler.resolveCrds" . }}
{{- $removable := list }}
{{- $new := list }}
{{- range .crds }}
{{- if and .absent .shipped }}{{ $new = append $new .name }}{{ end }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- $dependents := list }}
{{- if not (.Values.crds).only }}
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
{{- $rules = print $rules "\n- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, roles], verbs: [list]}" }}
{{- end }}
{{- if .Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/v2" }}
{{- $rules = print $rules "\n- {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get]}" }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict
  "WORKLOADS" (join "\n" $workloads)
  "WEBHOOKS" (uniq $webhooks | join " ")
  "CLUSTER_WIDE" $clusterWide
  "DEPENDENTS" (join " " $dependents)
  "HOLDERS" "namespaces persistentvolumes"
  "MAKES_SECRETS" false
  "GRANTS_ACCESS" (and false (not (empty (.Values.crds).aggregateRoles)) (ne (toString (.Values.crds).policy) "skip"))
  "UNDER_ARGO_CD" (not (empty (.Values.uninstall).underArgoCD))
  "IS_FIRST_REVISION" .Release.IsInstall
  "NEW_CRDS" (join " " $new) }}
{{- $marker := include "batch-scheduler.markerName" . }}
{{- if ne $marker (print "dunnage-" .Release.Name) }}
{{- $_ := set $env "MARKER" $marker }}
{{- $rule := printf "\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [patch]}" (list $marker | toJson) }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) $rule) }}
{{- end }}
{{- $files := list "uninstall.sh" "occasion.sh" "inventory.sh" "plan.awk" }}
{{- include "batch-scheduler.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "files" $files "grants" $grants "env" $env) }}
{{- include "batch-scheduler.installed" . }}
{{- end }}
