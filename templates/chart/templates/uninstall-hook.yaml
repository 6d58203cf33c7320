{{- define "[[ chart ]].uninstall.watchedRules" }}
[[ uninstall.watched_rules ]]
{{- end }}

{{- define "[[ chart ]].uninstall.ownRules" }}
[[ uninstall.own_rules ]]
{{- end }}

{{- define "[[ chart ]].uninstall.clusterRules" }}
[[ uninstall.cluster_rules ]]
{{- end }}

{{- if .Values.hooks.enabled }}
{{- include "[[ chart ]].resolveCrds" . }}
{{- $removable := list }}
{{- range .crds }}
{{- if ne .policy "skip" }}{{ $removable = append $removable .name }}{{ end }}
{{- end }}
{{- $grants := dict }}
{{- $workloads := list }}
{{- $webhooks := list }}
{{- if not .Values.crds.only }}
{{- range splitList "," (include "[[ chart ]].watched" .) }}
{{- $_ := set $grants . (include "[[ chart ]].uninstall.watchedRules" $) }}
{{- end }}
[%- for w in workloads %]
{{- $selector := list }}
{{- range $key, $value := include "[[ chart ]].[[ w.name ]].selector" . | fromYaml }}
{{- $selector = append $selector (print $key "=" $value) }}
{{- end }}
{{- $workloads = append $workloads (print "[[ w.kind | lower ]]/" (include "[[ chart ]].[[ w.name ]].name" .) " " (join "," $selector)) }}
[%- endfor %]
[%- for name in uninstall.webhooks %]
{{- $webhooks = append $webhooks [[ name ]] }}
[%- endfor %]
{{- end }}
{{- $_ := set $grants .Release.Namespace (print (get $grants .Release.Namespace) (include "[[ chart ]].uninstall.ownRules" .)) }}
[%- if not uninstall.needs_cluster %]
{{- /* With crds.policy=skip, Roles are enough, so that a namespace's admin can uninstall. */}}
[%- endif %]
{{- $clusterWide := [% if uninstall.needs_cluster %]true[% else %]not (empty (or $removable (hasKey $grants "")))[% endif %] }}
{{- if $clusterWide }}
{{- $rules := print (get $grants "") (include "[[ chart ]].uninstall.clusterRules" .) }}
{{- with $removable }}
{{- $rules = printf "%s\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch, delete]}" $rules (toJson .) }}
{{- end }}
{{- $_ := set $grants "" $rules }}
{{- end }}
{{- $env := dict "WORKLOADS" (join "\n" $workloads) "WEBHOOKS" (join " " $webhooks) "CLUSTER_WIDE" $clusterWide }}
{{- include "[[ chart ]].script" (dict "root" . "id" "uninstall" "events" "pre-delete" "script" "uninstall.sh" "grants" $grants "env" $env) }}
{{- end }}
