[% set prefix = "dunnage." if is_kept else "" -%]
[% if not is_kept %]{{- include "[[ chart ]].resolveCrds" . }}
[% endif -%]
{{- $applied := list }}
{{- $rendered := list }}
{{- $isChecked := true }}
{{- range .crds }}
{{- if has .action (list "apply" "unknown") }}{{ $applied = append $applied . }}{{ end }}
{{- if eq .action "unknown" }}{{ $isChecked = false }}{{ end }}
{{- if eq .action "render" }}{{ $rendered = append $rendered .name }}{{ end }}
{{- end }}
{{- $crdRule := "- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: %s}" }}

{{- if $applied }}
{{- $events := "pre-install,pre-upgrade" }}
{{- $support := include "[[ chart ]].hookSupport" (list $events 100) | fromYaml }}
{{- $names := list }}
{{- $rows := list }}
{{- $inputs := list }}
{{- $copies := list }}
{{- range $index, $crd := $applied }}
{{- if not ($.Values.hooks).enabled }}
{{- fail (printf "Taking over %s needs a hook: set [[ prefix ]]hooks.enabled=true, or [[ prefix ]]crds.policy=skip." $crd.name) }}
{{- end }}
{{- $names = append $names $crd.name }}
{{- $rows = append $rows (join " " (list $crd.name $crd.policy $crd.scope (join "," $crd.versions))) }}
{{- $copies = append $copies (printf "dunnage-%s-%s" $.Release.Name $crd.name) }}
{{- $ownership := dict "meta.helm.sh/release-name" $.Release.Name "meta.helm.sh/release-namespace" $.Release.Namespace }}
[%- if is_kept %]
{{- $_ := merge $ownership (dict "dunnage.dev/digest" $crd.digest "helm.sh/resource-policy" "keep") }}
{{- $text := include "[[ chart ]].withMetadata" (list $crd (dict "app.kubernetes.io/managed-by" "Helm") $ownership) }}
[%- else %]
{{- $text := include (print "[[ chart ]].crd." $crd.name) $ }}
{{- $text = include "[[ chart ]].annotateCrd" (list $text (set $ownership "dunnage.dev/digest" (sha256sum $text))) }}
[%- endif %]
{{- $parts := list (print "|" (nindent 4 $text)) }}
{{- /* A ConfigMap holds 1 MiB. */}}
{{- if gt (len $text) 1000000 }}
{{- $parts = list }}
{{- range regexFindAll "(?s).{1,500}" $text -1 | chunk 500 }}{{ $parts = append $parts (join "" . | quote) }}{{ end }}
{{- end }}
{{- range $number, $part := $parts }}
{{- $input := include "[[ chart ]].name" (list $ (printf "crd-%d-%d" $index $number)) }}
{{- $inputs = append $inputs $input }}
---
apiVersion: v1
kind: ConfigMap
{{- $large := dict "argocd.argoproj.io/sync-options" "ServerSideApply=true" }}
{{ include "[[ chart ]].metadata" (dict "root" $ "name" $input "labels" (list (dict "dunnage.dev/hook" "claim")) "annotations" (list $support $large)) }}
data:
  {{ $crd.name }}.{{ $number }}: {{ $part }}
{{- end }}
{{- end }}
{{- $copyRule := printf "- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [delete]}" (toJson $copies) }}
{{- $grants := dict "" (printf $crdRule (toJson $names) "[get, create, patch]") .Release.Namespace $copyRule }}
{{- $env := dict "CRDS" (join "\n" $rows) "VERSION" "[[ version ]]" "CHECKED" $isChecked }}
{{- include "[[ chart ]].script" (dict "root" . "id" "crds" "events" $events "files" (list "crds.sh") "grants" $grants "env" $env "inputs" $inputs) }}
{{- end }}
[%- if not is_kept %]

{{- if and $rendered (.Values.hooks).enabled }}
{{- $grants := dict "" (printf $crdRule (toJson $rendered) "[get]") .Release.Namespace "- {apiGroups: [\"\"], resources: [secrets], verbs: [list, delete]}" }}
{{- $env := dict "CRDS" (join " " $rendered) }}
{{- include "[[ chart ]].script" (dict "root" . "id" "rollback" "events" "pre-rollback" "files" (list "rollback.sh") "grants" $grants "env" $env) }}
{{- end }}
[%- endif %]
