{{/* A line for each object of the chart but its CRDs. Where Helm only renders, nothing else records what was applied. */}}
{{- define "[[ chart ]].inventory" }}
{{- $paths := list
[%- for path in paths %]
  [[ path ]]
[%- endfor %] }}
{{- range $paths }}
{{- range regexSplit "(?m)^---" (include (print $.Template.BasePath "/" .) $) -1 }}
{{- $object := fromYaml . }}
{{- if and $object.kind (kindIs "map" $object.metadata) }}
{{- $line := printf "%v %v %v %v" $object.apiVersion $object.kind ($object.metadata.namespace | default "-") $object.metadata.name }}
{{- /* A line break or a control character in a name would become another line, or spoil the YAML. */}}
{{- if not (regexMatch "[\\pC\\p{Zl}\\p{Zp}]" $line) }}
{{ $line }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
