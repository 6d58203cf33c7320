{{- include "zqstored.resolveCrds" . }}
{{- $claimed := list }}
{{- $rendered := list }}
{{- range .crds }}
{{- if eq .action "claim" }}{{ $claimed = append $claimed .name }}{{ end }}
{{- if eq .action "render" }}{{ $rendered = append $rendered .name }}{{ end }}
{{- end }}
{{- $crdRule := "- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: %s, verbs: [get, patch]}" }}

{{- /* Helm checks ownership before any hook runs, so a CRD that is not yet this release's cannot be in the manifest. */}}
{{- if $claimed }}
{{- if not .Values.hooks.enabled }}
{{- fail (printf "Taking over %s needs a hook: set hooks.enabled=true, or crds.policy=skip." (join ", " $claimed)) }}
{{- end }}
{{- $inputs := list }}
{{- $ownership := dict
  "labels" (dict "app.kubernetes.io/managed-by" "Helm")
  "annotations" (dict "meta.helm.sh/release-name" .Release.Name "meta.helm.sh/release-namespace" .Release.Namespace) }}
{{- range $index, $name := $claimed }}
{{- $input := include "zqstored.name" (list $ (printf "claim-%d" $index)) }}
{{- $inputs = append $inputs $input }}
{{- $support := include "zqstored.hookSupport" (list "pre-install,pre-upgrade" 100) | fromYaml }}
{{- $crd := include (print "zqstored.crd." $name) $ | fromYaml }}
{{- $_ := mergeOverwrite $crd.metadata (deepCopy $ownership) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "zqstored.metadata" (dict "root" $ "name" $input "labels" (list (dict "dunnage.dev/hook" "claim")) "annotations" (list $support)) }}
data:
  {{ $name }}.json: {{ toJson $crd | quote }}
{{- end }}
{{- $grants := dict "" (printf $crdRule (toJson $claimed)) }}
{{- $env := dict "STEP" "claim" "CRDS" (join " " $claimed) }}
{{- include "zqstored.script" (dict "root" . "id" "claim" "events" "pre-install,pre-upgrade" "script" "crds.sh" "grants" $grants "env" $env "inputs" $inputs) }}
{{- end }}

{{- /* A rollback applies an old manifest as it is, and an old schema drops newer fields. So the CRDs are put back. */}}
{{- if and $rendered .Values.hooks.enabled }}
{{- $stashes := list }}
{{- range $rendered }}{{ $stashes = append $stashes (printf "dunnage-%s-%s" $.Release.Name .) }}{{ end }}
{{- $stashRules := printf "- {apiGroups: [\"\"], resources: [configmaps], verbs: [create]}\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [get, delete]}" (toJson $stashes) }}
{{- $grants := dict "" (printf $crdRule (toJson $rendered)) .Release.Namespace $stashRules }}
{{- range $step, $event := dict "save" "pre-rollback" "restore" "post-rollback" }}
{{- $env := dict "STEP" $step "CRDS" (join " " $rendered) "VERSION" $.Chart.Version }}
{{- include "zqstored.script" (dict "root" $ "id" (print $step "-crds") "events" $event "script" "crds.sh" "grants" $grants "env" $env) }}
{{- end }}
{{- end }}
