{{/* All that dunnage adds to the chart. Below this, the root of each helper is the subchart `dunnage`. */}}
{{- define "[[ chart ]].additions" }}
{{- $root := .Subcharts.dunnage }}
{{- include "[[ chart ]].gather" . }}
{{- range $root.crds }}
{{- if and (not .isPlaced) (eq .action "render") }}
---
{{- include "[[ chart ]].heldCrd" (list $root .) }}
{{- end }}
{{- end }}
{{- include "[[ chart ]].crdHooks" $root }}
{{- /* A release has one marker, so as a part of another chart this one has none unless its hook is on. */}}
{{- if or .Chart.IsRoot $root.Values.uninstall.enabled }}
{{- $_ := set $root "watch" (include "[[ chart ]].watch" . | fromYaml) }}
---
{{ include "[[ chart ]].marker" $root }}
{{- end }}
{{- if $root.Values.uninstall.enabled }}
{{- if not $root.Values.hooks.enabled }}
{{- fail "dunnage.uninstall.enabled needs a hook: set dunnage.hooks.enabled=true, or turn both off." }}
{{- end }}
{{- include "[[ chart ]].uninstall" $root }}
{{- end }}
{{- end }}

{{/* The steps to the chart's own values that say what the operator watches. */}}
{{- define "[[ chart ]].watchValues" }}
[[ watch ]]
{{- end }}

{{/* (list VALUES STEPS): that value as JSON, in a list. */}}
{{- define "[[ chart ]].valueAt" }}
{{- $value := ternary (first .) "" (not (empty (last .))) }}
{{- range last . }}
{{- if kindIs "map" $value }}{{ $value = get $value . }}{{ else }}{{ $value = "" }}{{ end }}
{{- end }}
{{- toJson (list $value) }}
{{- end }}

{{/* `drains` is where the delete hook acts. `reach` is what other releases must assume, and differs where the values do
not say. Each has commas between its namespaces, or is *. */}}
{{- define "[[ chart ]].watch" }}
{{- $spec := include "[[ chart ]].watchValues" . | fromYaml }}
{{- $given := include "[[ chart ]].valueAt" (list .Values $spec.namespaces) | fromJsonArray | first | default list }}
{{- $all := include "[[ chart ]].valueAt" (list .Values $spec.all) | fromJsonArray | first }}
{{- if not (kindIs "slice" $given) }}{{ $given = regexSplit "[,\\s]+" (include "[[ chart ]].plain" $given) -1 }}{{ end }}
{{- $isKnown := $spec.isKnown }}
{{- $names := list }}
{{- range compact $given }}
{{- $name := include "[[ chart ]].plain" . }}
{{- $names = append $names $name }}
{{- /* Such as a template that the chart renders itself. */}}
{{- if not (regexMatch "^([a-z0-9]([-a-z0-9]*[a-z0-9])?|\\*)$" $name) }}{{ $isKnown = false }}{{ end }}
{{- end }}
{{- $drains := .Release.Namespace }}
{{- if not $isKnown }}
{{- else if or (eq (toString $all) "true") (has "*" $names) (and (not $names) $spec.otherwiseAll) }}
{{- $drains = "*" }}
{{- else if $names }}
{{- $drains = $names | uniq | sortAlpha | join "," }}
{{- end }}
{{- $reach := ternary "*" $drains (and (not $isKnown) (or $spec.mayReachFar $spec.isKnown)) }}
{{- toYaml (dict "drains" $drains "reach" $reach "isKnown" $isKnown) }}
{{- end }}

{{/* Tells other releases, and the uninstall, what this release uses. The hook reads its settings from here. */}}
{{- define "[[ chart ]].marker" }}
{{- $uses := list }}
{{- $manages := list }}
{{- $holds := list }}
{{- $folder := list }}
{{- range .crds }}
{{- $uses = append $uses .name }}
{{- if or (ne .action "leave") (and .isOurs (ne .policy "skip")) }}{{ $manages = append $manages .name }}{{ end }}
{{- if eq .action "render" }}{{ $holds = append $holds .name }}{{ end }}
{{- if and .fromFolder (ne .policy "skip") }}{{ $folder = append $folder .name }}{{ end }}
{{- end }}
{{- $labels := dict "dunnage.dev/marker" "v1" "dunnage.dev/package" "[[ package ]]" -}}
apiVersion: v1
kind: ConfigMap
{{ include "[[ chart ]].metadata" (dict "root" . "name" (print "dunnage-" .Release.Name) "labels" (list $labels)) }}
data:
  release: {{ .Release.Name | quote }}
  version: {{ .Chart.Version | quote }}
  # The chart is its author's own, and says what it watches, or does not.
  kept: {{ ternary "watch-known" "watch-unknown" .watch.isKnown }}
  watch: {{ .watch.reach | quote }}
  uses: {{ join "," $uses | quote }}
  manages: {{ join "," $manages | quote }}
  # The CRDs in Helm's manifest, and those that the author has in a crds/ folder.
  holds: {{ join "," $holds | quote }}
  folder: {{ join "," $folder | quote }}
  # CRD, kind, scope, policy, what an uninstall does, order, finalizers
  resources: |
    {{- range .crds }}
    {{ .name }} {{ .kind }} {{ .scope }} {{ .policy }} {{ .onUninstall }} {{ .order }} {{ join "," .finalizers | default "-" }}
    {{- end }}
  # Resource, where, selector
  operands: |
[%- for operand in operands %]
    [[ operand.line ]]
[%- endfor %]
  volumes: {{ .Values.uninstall.volumes | default "ask" | quote }}
  older: {{ .Values.uninstall.older | default "keep" | quote }}
  stranded: {{ .Values.uninstall.stranded | default "stop" | quote }}
  elsewhere: {{ .Values.uninstall.elsewhere | default "ask" | quote }}
{{- end }}
