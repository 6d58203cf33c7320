{{/* (list $ IMAGE) or (list $ IMAGE TAG): an image reference. TAG is for where the values have none. */}}
{{- define "widget-operator.image" -}}
{{- $image := index . 1 | required (include "widget-operator.lacksValues" "an image") }}
{{- with ((first .).Values.global).imageRegistry | default $image.registry }}{{ . }}/{{ end }}
{{- $image.repository | required "An image has no repository: set it, or leave that value as the chart has it." }}
{{- with include "widget-operator.plain" $image.tag | default (slice . 2 | join "") }}:{{ . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "widget-operator.operatorImage" -}}
{{ (include "widget-operator.image" (list $ $.Values.image "0.1.0")) }}
{{- end }}

{{/* (list $ REFERENCE): the reference, in global.imageRegistry if that is set. */}}
{{- define "widget-operator.mirrored" -}}
{{- with ((first .).Values.global).imageRegistry }}
{{- . }}/{{ regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" (last $) "" }}
{{- else }}
{{- last . }}
{{- end }}
{{- end }}

{{/* What the user has set of how every image is pulled, for a hash. */}}
{{- define "widget-operator.imageSettings" -}}
{{- with (.Values.global).imageRegistry }}{{ . }}{{ end }}
{{- range .Values.imagePullSecrets }} {{ .name }}{{ end }}
{{- end }}

{{/* (list RESOURCES NAME...): a container's resources. A request without a limit gets an equal one, so that no LimitRange
default is below it, unless the user removed that limit. The NAMEs are the limits in values.yaml: Helm drops such a key
when it is set to null, and keeps any other. */}}
{{- define "widget-operator.resources" -}}
{{- $given := first . | default dict }}
{{- $shipped := rest . }}
{{- $wanted := $given.limits | default dict }}
{{- $removesAll := and (not (kindIs "map" $given.limits)) (or $shipped (hasKey $given "limits")) }}
{{- $requests := dict }}
{{- $limits := dict }}
{{- range $name, $amount := $given.requests }}
{{- if not (kindIs "invalid" $amount) }}
{{- $_ := set $requests $name $amount }}
{{- if not (or $removesAll (has $name $shipped) (hasKey $wanted $name)) }}{{ $_ := set $limits $name $amount }}{{ end }}
{{- end }}
{{- end }}
{{- range $name, $amount := $wanted }}
{{- if not (or (kindIs "invalid" $amount) (eq (toString $amount) "none")) }}{{ $_ := set $limits $name $amount }}{{ end }}
{{- end }}
{{- $resources := dict }}
{{- range $field, $value := dict "requests" $requests "limits" $limits "claims" $given.claims }}
{{- if $value }}{{ $_ := set $resources $field $value }}{{ end }}
{{- end }}
{{- with $resources }}{{ include "widget-operator.yaml" . }}{{ end }}
{{- end }}

{{/* (list YAML PODSPEC NAME...): a pod with the user's podSpec merged in. The NAMEs are containers that can be off. */}}
{{- define "widget-operator.withPodSpec" -}}
{{- if not (index . 1) }}
{{- first . | trim }}
{{- else }}
{{- $pod := first . | fromYaml }}
{{- with $pod.Error }}{{ fail . }}{{ end }}
{{- $off := slice . 2 }}
{{- range concat $pod.containers ($pod.initContainers | default list) }}{{ $off = without $off .name }}{{ end }}
{{- include "widget-operator.merge" (list $pod (index . 1)) }}
{{- range $field := list "initContainers" "containers" }}
{{- $on := list }}
{{- range index $pod $field }}
{{- if not (has .name $off) }}
{{- $_ := required (printf "podSpec.%s names %s, which the pod lacks: correct the name, or give it an image." $field .name) .image }}
{{- $on = append $on . }}
{{- end }}
{{- end }}
{{- if $on }}{{ $_ := set $pod $field $on }}{{ else }}{{ $_ := unset $pod $field }}{{ end }}
{{- end }}
{{- include "widget-operator.yaml" $pod }}
{{- end }}
{{- end }}

{{/* (list TARGET PATCH): changes TARGET. Mappings merge, and null removes. A container merges with the one of its name;
a variable, volume, mount or port replaces its like. Any other list replaces the whole. */}}
{{- define "widget-operator.merge" }}
{{- $target := first . }}
{{- $keys := dict "containers" "name" "initContainers" "name" "env" "name" "volumes" "name" "imagePullSecrets" "name" "volumeMounts" "mountPath" "ports" "containerPort" }}
{{- range $field, $new := last . }}
{{- if kindIs "invalid" $new }}
{{- $_ := unset $target $field }}
{{- else if kindIs "map" $new }}
{{- if not (kindIs "map" (get $target $field)) }}{{ $_ := set $target $field dict }}{{ end }}
{{- include "widget-operator.merge" (list (get $target $field) $new) }}
{{- else if and (kindIs "slice" $new) (hasKey $keys $field) }}
{{- $key := get $keys $field }}
{{- $items := get $target $field | default list }}
{{- range $item := $new }}
{{- $same := dict }}
{{- range $items }}
{{- if and (eq (toJson (get . $key)) (toJson (get $item $key))) (eq (.protocol | default "TCP") ($item.protocol | default "TCP")) }}{{ $same = . }}{{ end }}
{{- end }}
{{- if not $same }}
{{- $items = append $items $same }}
{{- else if not (has $field (list "containers" "initContainers")) }}
{{- range keys $same }}{{ $_ := unset $same . }}{{ end }}
{{- end }}
{{- include "widget-operator.merge" (list $same $item) }}
{{- end }}
{{- $_ := set $target $field $items }}
{{- else }}
{{- $_ := set $target $field $new }}
{{- end }}
{{- end }}
{{- end }}

{{/* (list $ POD INPUT...): a hash of the inputs and of the ConfigMaps and Secrets in extraObjects that the pod's YAML
names, or nothing if there is neither. A pod reads them when it starts, so a change must replace it. */}}
{{- define "widget-operator.checksum" -}}
{{- $inputs := slice . 2 }}
{{- $pod := index . 1 }}
{{- range (first .).Values.extraObjects }}
{{- if and (has .kind (list "ConfigMap" "Secret")) (regexMatch (printf "[\"=/]%s\"[,}\\]]" (regexQuoteMeta .metadata.name)) (fromYaml $pod | toJson)) }}
{{- $inputs = append $inputs (pick . "data" "binaryData" "stringData") }}
{{- end }}
{{- end }}
{{- with $inputs }}{{ toJson . | sha256sum }}{{ end }}
{{- end }}
