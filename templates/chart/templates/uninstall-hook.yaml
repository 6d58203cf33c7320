{{- define "[[ chart ]].uninstall.watchedRules" }}
[[ uninstall.watched_rules ]]
{{- end }}

{{- define "[[ chart ]].uninstall.ownRules" }}
[[ uninstall.own_rules ]]
{{- end }}

{{- define "[[ chart ]].uninstall.clusterRules" }}
[[ uninstall.cluster_rules ]]
{{- end }}

{{- if (.Values.hooks).enabled }}
{{- include "[[ chart ]].resolveCrds" . }}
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
{{- range splitList "," (include "[[ chart ]].watched" .) }}
{{- $_ := set $grants . (include "[[ chart ]].uninstall.watchedRules" $) }}
{{- end }}
[%- for w in workloads %]
[%- if w.when %]
{{- if [[ w.when ]] }}
[%- endif %]
{{- $selector := list }}
{{- range $key, $value := include "[[ chart ]].[[ w.name ]].selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "[[ w.kind | lower ]]/" (include "[[ chart ]].[[ w.name ]].name" .) " " (join "," $selector)) }}
[%- if w.when %]
{{- end }}
[%- endif %]
[%- endfor %]
[%- for webhook in uninstall.webhooks %]
[% if webhook.when %]{{- if [[ webhook.when ]] }}{{[% else %]{{-[% endif %] $webhooks = append $webhooks [[ webhook.name ]] }}[% if webhook.when %]{{ end }}[% endif %]
[%- endfor %]
[%- for dependent in uninstall.dependents %]
[% if dependent.when %]{{- if [[ dependent.when ]] }}{{[% else %]{{-[% endif %] $dependents = append $dependents "[[ dependent.resource ]]" }}[% if dependent.when %]{{ end }}[% endif %]
[%- endfor %]
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "[[ chart ]].uninstall.ownRules" .)) }}
[%- if uninstall.needs_cluster %]
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
[%- endif %]
{{- $clusterWide := [% if uninstall.needs_cluster %]not (empty (or $removable (hasKey $grants "")[% if uninstall.needs_cluster != "false" %] [[ uninstall.needs_cluster ]][% endif %]))[% else %]true[% endif %] }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "[[ chart ]].uninstall.clusterRules" .) }}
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
  "HOLDERS" "[[ uninstall.holders ]]"
  "MAKES_SECRETS" [[ uninstall.makes_secrets ]]
  "GRANTS_ACCESS" (and [[ namespaced_crds | length > 0 ]] (not (empty (.Values.crds).aggregateRoles)) (ne (toString (.Values.crds).policy) "skip"))
  "UNDER_ARGO_CD" (not (empty (.Values.uninstall).underArgoCD))
  "IS_FIRST_REVISION" .Release.IsInstall
  "NEW_CRDS" (join " " $new) }}
{{- $marker := include "[[ chart ]].markerName" . }}
{{- if ne $marker (print "dunnage-" .Release.Name) }}
{{- $_ := set $env "MARKER" $marker }}
{{- $rule := printf "\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [patch]}" (list $marker | toJson) }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) $rule) }}
{{- end }}
{{- $files := list "uninstall.sh" "occasion.sh" "inventory.sh" "plan.awk" }}
{{- include "[[ chart ]].script" (dict "root" . "id" "uninstall" "events" "pre-delete" "files" $files "grants" $grants "env" $env) }}
{{- include "[[ chart ]].installed" . }}
{{- end }}
