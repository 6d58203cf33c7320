{{/* (list SOURCE TEXT): sets SOURCE.documents, each with its `text`, and with `crd` if it is one. */}}
{{- define "[[ chart ]].split" }}
{{- $documents := list }}
{{- range $text := splitList "\n---" (print "\n" (last .)) }}
{{- $document := dict "text" $text }}
{{- if contains "CustomResourceDefinition" $text }}
{{- $object := fromYaml (replace "<no value>" "" $text) }}
{{- if eq (print $object.apiVersion " " $object.kind) "apiextensions.k8s.io/v1 CustomResourceDefinition" }}
{{- /* A CRD that is a hook is not in the manifest, and stays the chart's own affair. */}}
{{- if not (hasKey ($object.metadata.annotations | default dict) "helm.sh/hook") }}
{{- $versions := list }}
{{- range $object.spec.versions }}{{ if .served }}{{ $versions = append $versions .name }}{{ end }}{{ end }}
{{- $crd := dict "name" $object.metadata.name "kind" $object.spec.names.kind "scope" $object.spec.scope "versions" $versions }}
{{- $_ := set $crd "metadata" $object.metadata }}
{{- $_ := set $crd "text" $text }}
{{- $_ := set $document "crd" $crd }}
{{- end }}
{{- end }}
{{- end }}
{{- $documents = append $documents $document }}
{{- end }}
{{- $_ := set (first .) "documents" $documents }}
{{- end }}

{{/* (list CHART TEMPLATE FOLDER): sets CHART.dunnageOutput.TEMPLATE. A template is rendered once, so that its CRDs and its
other objects have the same random certificate. */}}
{{- define "[[ chart ]].render" }}
{{- $chart := first . }}
{{- $template := index . 1 }}
{{- if not (hasKey $chart "dunnageOutput") }}{{ $_ := set $chart "dunnageOutput" dict }}{{ end }}
{{- if not (hasKey $chart.dunnageOutput $template) }}
{{- $output := dict }}
{{- include "[[ chart ]].split" (list $output (include (print (last .) $template) $chart)) }}
{{- $_ := set $chart.dunnageOutput $template $output }}
{{- end }}
{{- end }}

{{/* (list $ TEMPLATE): what one of the chart's templates gives, with the CRDs that the release is to hold. */}}
{{- define "[[ chart ]].template" }}
{{- $chart := first . }}
{{- $template := last . }}
{{- include "[[ chart ]].render" (list $chart $template $chart.Template.BasePath) }}
{{- $source := dict }}
{{- range include "[[ chart ]].sources" . | fromYamlArray }}
{{- if and (not .route) (eq (toString .template) $template) }}{{ $source = . }}{{ end }}
{{- end }}
{{- $texts := list }}
{{- range (get $chart.dunnageOutput $template).documents }}
{{- if .crd }}
{{- include "[[ chart ]].decide" (list $chart.Subcharts.dunnage .crd $source) }}
{{- $texts = append $texts (include "[[ chart ]].heldCrd" (list $chart.Subcharts.dunnage .crd)) }}
{{- else }}
{{- $texts = append $texts .text }}
{{- end }}
{{- end }}
{{- join "\n---" $texts | trimPrefix "\n" }}
{{- end }}

{{/* The same without any CRD. A subchart cannot see the values under `dunnage`, so the chart itself gives its CRDs. */}}
{{- define "[[ chart ]].subchartTemplate" }}
{{- $chart := first . }}
{{- include "[[ chart ]].render" (list $chart (last .) $chart.Template.BasePath) }}
{{- $texts := list }}
{{- range (get $chart.dunnageOutput (last .)).documents }}
{{- $texts = append $texts (ternary "" .text (hasKey . "crd")) }}
{{- end }}
{{- join "\n---" $texts | trimPrefix "\n" }}
{{- end }}

{{/* (list CRD LABELS ANNOTATIONS): its YAML with these too. The rest stays as it was written where that is possible,
because YAML that is read and written again rounds large numbers. */}}
{{- define "[[ chart ]].withMetadata" }}
{{- $crd := first . }}
{{- $metadata := deepCopy $crd.metadata }}
{{- $labels := dict "dunnage.dev/package" "[[ package ]]" }}
{{- $annotations := dict "dunnage.dev/version" "[[ version ]]" }}
{{- $_ := set $metadata "labels" (mergeOverwrite ($metadata.labels | default dict) $labels (index . 1)) }}
{{- $_ := set $metadata "annotations" (mergeOverwrite ($metadata.annotations | default dict) $annotations (last .)) }}
{{- $parts := regexSplit "(?m)^metadata:[ \\t\\r]*\\n([ \\t\\r#].*\\n|\\n)*" (print $crd.text "\n") -1 }}
{{- if eq (len $parts) 2 }}
{{- print (first $parts) (include "[[ chart ]].yaml" (dict "metadata" $metadata)) "\n" (last $parts) | trim }}
{{- else }}
{{- include "[[ chart ]].json" (set (fromYaml $crd.text) "metadata" $metadata) }}
{{- end }}
{{- end }}

{{/* (list ROOT CRD): the CRD if it belongs in the manifest. Helm is told to keep it, unless the chart has a policy of its
own. With the delete hook on, that hook decides. */}}
{{- define "[[ chart ]].heldCrd" }}
{{- $crd := last . }}
{{- if eq $crd.action "render" }}
{{- $keeps := or (not $crd.hasPolicy) (not (empty (first .).Values.uninstall.enabled)) }}
{{ include "[[ chart ]].withMetadata" (list $crd dict (ternary (dict "helm.sh/resource-policy" "keep") dict $keeps)) }}
{{- end }}
{{- end }}
