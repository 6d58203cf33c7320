{{- define "ml-platform.uninstall.watchedRules" }}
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
    - training.example.com
  resources:
    - trainingjobs
  verbs:
    - get
    - list
    - patch
    - delete
    - deletecollection
- apiGroups:
    - ml.example.com
  resources:
    - workspaces
  verbs:
    - get
    - list
    - patch
    - delete
    - deletecollection
- apiGroups:
    - apps
  resources:
    - statefulsets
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
    - delete
- apiGroups:
    - ""
  resources:
    - pods
  verbs:
    - get
    - list
    - patch
    - delete
{{- end }}

{{- define "ml-platform.uninstall.ownRules" }}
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
    - {{ include "ml-platform.text" (print "dunnage-" $.Release.Name) }}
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
    - {{ include "ml-platform.text" (print "dunnage-" $.Release.Name "-trainingjobs.training.example.com") }}
    - {{ include "ml-platform.text" (print "dunnage-" $.Release.Name "-workspaces.ml.example.com") }}
  verbs:
    - delete
- apiGroups:
    - coordination.k8s.io
  resources:
    - leases
  resourceNames:
    - ml-platform-workspaces
  verbs:
    - get
    - list
    - patch
    - delete
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "ml-platform.workspaces.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "ml-platform.workspaces.name" . | quote }}], verbs: ["get","patch"]}
{{- if (dig "training" "enabled" true $.Values.AsMap) }}
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "ml-platform.training.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "ml-platform.training.name" . | quote }}], verbs: ["get","patch"]}
{{- end }}
{{- end }}

{{- define "ml-platform.uninstall.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - list
- apiGroups:
    - training.example.com
  resources:
    - trainingjobs
  verbs:
    - list
- apiGroups:
    - ml.example.com
  resources:
    - workspaces
  verbs:
    - list
{{- end }}

{{- if (.Values.hooks).enabled }}
{{- include "ml-platform.resolveCrds" . }}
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
{{- range splitList "," (include "ml-platform.watched" .) }}
{{- $_ := set $grants . (include "ml-platform.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "ml-platform.workspaces.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "ml-platform.workspaces.name" .) " " (join "," $selector)) }}
{{- if (dig "training" "enabled" true $.Values.AsMap) }}
{{- $selector := list }}
{{- range $key, $value := include "ml-platform.training.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "ml-platform.training.name" .) " " (join "," $selector)) }}
{{- end }}
{{- $dependents = append $dependents "statefulsets.apps" }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "ml-platform.uninstall.ownRules" .)) }}
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
{{- $clusterWide := not (empty (or $removable (hasKey $grants ""))) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "ml-platform.uninstall.clusterRules" .) }}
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
{{- $marker := include "ml-platform.markerName" . }}
{{- if ne $marker (print "dunnage-" .Release.Name) }}
{{- $_ := set $env "MARKER" $marker }}
{{- $rule := printf "\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [patch]}" (list $marker | toJson) }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) $rule) }}
{{- end }}
{{- $files := list "uninstall.sh" "occasion.sh" "inventory.sh" "plan.awk" }}
{{- include "ml-platform.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "files" $files "grants" $grants "env" $env) }}
{{- include "ml-platform.installed" . }}
{{- end }}
