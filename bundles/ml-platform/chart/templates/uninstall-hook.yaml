{{- define "ml-platform.uninstall.watchedRules" }}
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
    - configmaps
    - pods
  verbs:
    - list
- apiGroups:
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "ml-platform.text" (print "dunnage-" $.Release.Name) }}
  verbs:
    - get
    - patch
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
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "ml-platform.training.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "ml-platform.training.name" . | quote }}], verbs: ["get","patch"]}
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

{{- if .Values.hooks.enabled }}
{{- include "ml-platform.resolveCrds" . }}
{{- $removable := list }}
{{- range .crds }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- if not .Values.crds.only }}
{{- range splitList "," (include "ml-platform.watched" .) }}
{{- $_ := set $grants . (include "ml-platform.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "ml-platform.workspaces.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "ml-platform.workspaces.name" .) " " (join "," $selector)) }}
{{- $selector := list }}
{{- range $key, $value := include "ml-platform.training.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "ml-platform.training.name" .) " " (join "," $selector)) }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "ml-platform.uninstall.ownRules" .)) }}
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
{{- $clusterWide := not (empty (or $removable (hasKey $grants ""))) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "ml-platform.uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict "WORKLOADS" (join "\n" $workloads) "WEBHOOKS" (join " " $webhooks) "CLUSTER_WIDE" $clusterWide }}
{{- include "ml-platform.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "script" "uninstall.sh" "grants" $grants "env" $env) }}
{{- end }}
