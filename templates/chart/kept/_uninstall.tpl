{{- define "[[ chart ]].uninstall.watchedRules" }}
[[ uninstall.watched_rules ]]
{{- range .crds }}
{{- if and (not .isKnown) (eq .scope "Namespaced") }}{{ include "[[ chart ]].uninstall.drainRule" . }}{{ end }}
{{- end }}
{{- end }}

{{- define "[[ chart ]].uninstall.drainRule" }}
- {apiGroups: [{{ (splitn "." 2 .name)._1 | quote }}], resources: [{{ (splitn "." 2 .name)._0 | quote }}], verbs: [get, list, patch, delete, deletecollection]}
{{- end }}

{{/* A user can rename the workloads, so these rules name none. */}}
{{- define "[[ chart ]].uninstall.ownRules" }}
[[ uninstall.own_rules ]]
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get]}
- {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [get, patch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [delete]}
{{- end }}

{{- define "[[ chart ]].uninstall.clusterRules" }}
[[ uninstall.cluster_rules ]]
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, roles], verbs: [list]}
[%- if has_webhooks %]
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, delete]}
[%- endif %]
{{- if .Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/v2" }}
- {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [get]}
{{- end }}
{{- range .crds }}
{{- if not .isKnown }}
{{- include "[[ chart ]].uninstall.drainRule" . }}
{{- if ne .scope "Namespaced" }}
[[ uninstall.holder_rules ]]
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "[[ chart ]].uninstall" }}
{{- $removable := list }}
{{- $new := list }}
{{- $folder := list }}
{{- $spared := list }}
{{- $clusterWide := or [[ has_webhooks ]] [[ uninstall.needs_cluster ]] (eq .watch.drains "*") }}
{{- range .crds }}
{{- if not .isDrained }}{{ $spared = append $spared .name }}{{ end }}
{{- if .absent }}{{ $new = append $new .name }}{{ end }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- if and .fromFolder (ne .policy "skip") }}{{ $folder = append $folder .name }}{{ end }}
{{- if or (ne .policy "skip") (ne .scope "Namespaced") }}{{ $clusterWide = true }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- range splitList "," (replace "*" "" .watch.drains) }}
{{- $_ := set $grants . (include "[[ chart ]].uninstall.watchedRules" $) }}
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "[[ chart ]].uninstall.ownRules" .)) }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "[[ chart ]].uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict
  "DRAINS" .watch.drains
  "OPERATOR" "[[ operator_container ]]"
  "HAS_WEBHOOKS" [[ has_webhooks ]]
  "FOLDER_CRDS" (join " " $folder)
  "UNRECONCILED" (join " " $spared)
  "CLUSTER_WIDE" $clusterWide
  "DEPENDENTS" "[[ uninstall.dependents ]]"
  "HOLDERS" "[[ uninstall.holders ]]"
  "MAKES_SECRETS" [[ uninstall.makes_secrets ]]
  "GRANTS_ACCESS" false
  "UNDER_ARGO_CD" (not (empty .Values.uninstall.underArgoCD))
  "IS_FIRST_REVISION" .Release.IsInstall
  "NEW_CRDS" (join " " $new)
  "VALUES" "dunnage." }}
{{- $files := list "uninstall.sh" "occasion.sh" "inventory.sh" "kept.sh" "plan.awk" }}
{{- /* After the chart's own hooks, which may need the operator. */}}
{{- include "[[ chart ]].script" (dict "root" . "id" "uninstall" "events" "pre-delete" "weight" 100000 "files" $files "grants" $grants "env" $env) }}
{{- include "[[ chart ]].installed" . }}
{{- end }}
