{{- define "widget-operator.uninstall.watchedRules" }}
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
    - example.com
  resources:
    - widgets
  verbs:
    - get
    - list
    - patch
    - delete
    - deletecollection
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - get
    - list
    - patch
    - delete
- apiGroups:
    - apps
  resources:
    - deployments
  verbs:
    - get
    - list
    - patch
    - delete
- apiGroups:
    - apps
  resources:
    - deployments
  verbs:
    - get
    - list
    - patch
    - delete
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - get
    - list
    - patch
    - delete
{{- end }}

{{- define "widget-operator.uninstall.ownRules" }}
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
    - {{ include "widget-operator.text" (print "dunnage-" $.Release.Name) }}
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
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "widget-operator.text" (print "dunnage-" $.Release.Name "-widgets.example.com") }}
  verbs:
    - delete
- apiGroups:
    - coordination.k8s.io
  resources:
    - leases
  resourceNames:
    - widget-operator
  verbs:
    - get
    - list
    - patch
    - delete
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "widget-operator.manager.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "widget-operator.manager.name" . | quote }}], verbs: ["get","patch"]}
{{- if ($.Values.agent).enabled }}
- {apiGroups: [apps], resources: ["daemonsets"], resourceNames: [{{ include "widget-operator.agent.name" . | quote }}], verbs: ["get","delete"]}
{{- end }}
{{- end }}

{{- define "widget-operator.uninstall.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - list
- apiGroups:
    - example.com
  resources:
    - widgets
  verbs:
    - list
{{- end }}

{{- if (.Values.hooks).enabled }}
{{- include "widget-operator.resolveCrds" . }}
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
{{- range splitList "," (include "widget-operator.watched" .) }}
{{- $_ := set $grants . (include "widget-operator.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "widget-operator.manager.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "widget-operator.manager.name" .) " " (join "," $selector)) }}
{{- if ($.Values.agent).enabled }}
{{- $selector := list }}
{{- range $key, $value := include "widget-operator.agent.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "daemonset/" (include "widget-operator.agent.name" .) " " (join "," $selector)) }}
{{- end }}
{{- $dependents = append $dependents "configmaps" }}
{{- $dependents = append $dependents "deployments.apps" }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "widget-operator.uninstall.ownRules" .)) }}
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
{{- $clusterWide := not (empty (or $removable (hasKey $grants ""))) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "widget-operator.uninstall.clusterRules" .) }}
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
  "GRANTS_ACCESS" (and true (not (empty (.Values.crds).aggregateRoles)) (ne (toString (.Values.crds).policy) "skip"))
  "UNDER_ARGO_CD" (not (empty (.Values.uninstall).underArgoCD))
  "IS_FIRST_REVISION" .Release.IsInstall
  "NEW_CRDS" (join " " $new) }}
{{- $marker := include "widget-operator.markerName" . }}
{{- if ne $marker (print "dunnage-" .Release.Name) }}
{{- $_ := set $env "MARKER" $marker }}
{{- $rule := printf "\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [patch]}" (list $marker | toJson) }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) $rule) }}
{{- end }}
{{- $files := list "uninstall.sh" "occasion.sh" "inventory.sh" "plan.awk" }}
{{- include "widget-operator.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "files" $files "grants" $grants "env" $env) }}
{{- include "widget-operator.installed" . }}
{{- end }}
