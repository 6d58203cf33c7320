{{/* (list $ WATCH): fails if the release stops watching resources whose finalizers it would have to run. */}}
{{- define "batch-scheduler.refuseToStrand" -}}
{{- $root := first . }}
{{- $watch := last . }}
{{- $before := dig "data" "watch" "-" (lookup "v1" "ConfigMap" $root.Release.Namespace (include "batch-scheduler.markerName" $root)) }}
{{- $covered := concat (splitList "," $watch) (($root.Values.watch).abandon | default list | toStrings) }}
{{- $stranded := list }}
{{- $namespaces := list }}
{{- if and (ne $before "-") (not (has "*" $covered)) }}
{{- range $place := splitList "," $before }}
{{- if not (has $place $covered) }}
{{- range $crd := $root.crds }}
{{- $api := "" }}
{{- range $root.Capabilities.APIVersions }}
{{- if and (not $api) (hasPrefix (print (splitn "." 2 $crd.name)._1 "/") .) (eq (base .) $crd.kind) }}{{ $api = dir . }}{{ end }}
{{- end }}
{{- if and $api (or (eq $crd.scope "Namespaced") (eq $watch "-")) }}
{{- range (lookup $api $crd.kind (replace "*" "" $place) "").items }}
{{- $namespace := .metadata.namespace | default "*" }}
{{- if and .metadata.finalizers (not (has $namespace $covered)) }}
{{- $stranded = append $stranded (printf "%s %s" $crd.kind (list .metadata.namespace .metadata.name | compact | join "/")) }}
{{- if not (has $namespace $namespaces) }}{{ $namespaces = append $namespaces $namespace }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- with $stranded }}
{{- $names := slice . 0 (min 10 (len .)) | join ", " }}
{{- if gt (len .) 10 }}{{ $names = printf "%s and %d more" $names (sub (len .) 10) }}{{ end }}
{{- fail (printf "The release would stop watching %s, and nothing would run their finalizers. Delete them first; or, if another release is to take them over, set watch.abandon={%s}." $names (join "," $namespaces)) }}
{{- end }}
{{- end }}
