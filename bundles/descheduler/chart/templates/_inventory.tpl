{{/* A line for each object of the chart but its CRDs. Where Helm only renders, nothing else records what was applied. */}}
{{- define "descheduler.inventory" }}
{{- $paths := list
  "crd-hooks.yaml"
  "crd-roles.yaml"
  "extra-objects.yaml"
  "rbac/account.descheduler.yaml"
  "rbac/operator.yaml"
  "uninstall-hook.yaml"
  "workloads/operator.yaml" }}
{{- range $paths }}
{{- range regexSplit "(?m)^---" (include (print $.Template.BasePath "/" .) $) -1 }}
{{- $object := fromYaml . }}
{{- if and $object.kind (kindIs "map" $object.metadata) }}
{{ $object.apiVersion }} {{ $object.kind }} {{ $object.metadata.namespace | default "-" }} {{ $object.metadata.name }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
