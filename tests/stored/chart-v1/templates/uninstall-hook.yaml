{{- define "zqstored.uninstall.watchedRules" }}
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
    - zqstored.test
  resources:
    - widgets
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

{{- define "zqstored.uninstall.ownRules" }}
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
    - {{ include "zqstored.text" (print "dunnage-" $.Release.Name) }}
  verbs:
    - get
    - patch
- apiGroups:
    - ""
  resources:
    - configmaps
  resourceNames:
    - {{ include "zqstored.text" (print "dunnage-" $.Release.Name "-widgets.zqstored.test") }}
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
- {apiGroups: [apps], resources: ["deployments"], resourceNames: [{{ include "zqstored.manager.name" . | quote }}], verbs: ["get"]}
- {apiGroups: [apps], resources: ["deployments/scale"], resourceNames: [{{ include "zqstored.manager.name" . | quote }}], verbs: ["get","patch"]}
{{- end }}

{{- define "zqstored.uninstall.clusterRules" }}
- apiGroups:
    - ""
  resources:
    - configmaps
  verbs:
    - list
- apiGroups:
    - zqstored.test
  resources:
    - widgets
  verbs:
    - list
{{- end }}

{{- if .Values.hooks.enabled }}
{{- include "zqstored.resolveCrds" . }}
{{- $removable := list }}
{{- range .crds }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- if not .Values.crds.only }}
{{- range splitList "," (include "zqstored.watched" .) }}
{{- $_ := set $grants . (include "zqstored.uninstall.watchedRules" $) }}
{{- end }}
{{- $selector := list }}
{{- range $key, $value := include "zqstored.manager.selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "deployment/" (include "zqstored.manager.name" .) " " (join "," $selector)) }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "zqstored.uninstall.ownRules" .)) }}
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
{{- $clusterWide := not (empty (or $removable (hasKey $grants ""))) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "zqstored.uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict "WORKLOADS" (join "\n" $workloads) "WEBHOOKS" (join " " $webhooks) "CLUSTER_WIDE" $clusterWide }}
{{- include "zqstored.script" (dict "root" . "id" "uninstall" "events" "pre-delete" "script" "uninstall.sh" "grants" $grants "env" $env) }}
{{- end }}
