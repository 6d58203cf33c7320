{{- include "widget-operator.resolveCrds" . }}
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
{{- $support := include "widget-operator.hookSupport" (list $events 100) | fromYaml }}
{{- $names := list }}
{{- $rows := list }}
{{- $inputs := list }}
{{- $copies := list }}
{{- range $index, $crd := $applied }}
{{- if not ($.Values.hooks).enabled }}
{{- fail (printf "Taking over %s needs a hook: set hooks.enabled=true, or crds.policy=skip." $crd.name) }}
{{- end }}
{{- $names = append $names $crd.name }}
{{- $rows = append $rows (join " " (list $crd.name $crd.policy $crd.scope (join "," $crd.versions))) }}
{{- $copies = append $copies (printf "dunnage-%s-%s" $.Release.Name $crd.name) }}
{{- $ownership := dict "meta.helm.sh/release-name" $.Release.Name "meta.helm.sh/release-namespace" $.Release.Namespace }}
{{- $text := include (print "widget-operator.crd." $crd.name) $ }}
{{- $text = include "widget-operator.annotateCrd" (list $text (set $ownership "dunnage.dev/digest" (sha256sum $text))) }}
{{- $parts := list (print "|" (nindent 4 $text)) }}
{{- /* A ConfigMap holds 1 MiB. */}}
{{- if gt (len $text) 1000000 }}
{{- $parts = list }}
{{- range regexFindAll "(?s).{1,500}" $text -1 | chunk 500 }}{{ $parts = append $parts (join "" . | quote) }}{{ end }}
{{- end }}
{{- range $number, $part := $parts }}
{{- $input := include "widget-operator.name" (list $ (printf "crd-%d-%d" $index $number)) }}
{{- $inputs = append $inputs $input }}
---
apiVersion: v1
kind: ConfigMap
{{- $large := dict "argocd.argoproj.io/sync-options" "ServerSideApply=true" }}
{{ include "widget-operator.metadata" (dict "root" $ "name" $input "labels" (list (dict "dunnage.dev/hook" "claim")) "annotations" (list $support $large)) }}
data:
  {{ $crd.name }}.{{ $number }}: {{ $part }}
{{- end }}
{{- end }}
{{- $copyRule := printf "- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [delete]}" (toJson $copies) }}
{{- $grants := dict "" (printf $crdRule (toJson $names) "[get, create, patch]") .Release.Namespace $copyRule }}
{{- $env := dict "CRDS" (join "\n" $rows) "VERSION" "0.1.0" "CHECKED" $isChecked }}
{{- include "widget-operator.script" (dict "root" . "id" "crds" "events" $events "files" (list "crds.sh") "grants" $grants "env" $env "inputs" $inputs) }}
{{- end }}

{{- if and $rendered (.Values.hooks).enabled }}
{{- $grants := dict "" (printf $crdRule (toJson $rendered) "[get]") .Release.Namespace "- {apiGroups: [\"\"], resources: [secrets], verbs: [list, delete]}" }}
{{- $env := dict "CRDS" (join " " $rendered) }}
{{- include "widget-operator.script" (dict "root" . "id" "rollback" "events" "pre-rollback" "files" (list "rollback.sh") "grants" $grants "env" $env) }}
{{- end }}
