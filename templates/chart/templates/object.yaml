{{- if [% if object.when %]and (not (.Values.crds).only) [[ object.when ]][% else %]not (.Values.crds).only[% endif %] }}
{{- $annotations := list [[ object.annotations ]]}}
[%- if object.own_kind %]
{{- $annotations = append $annotations (include "[[ chart ]].untilServed" (list . "[[ object.own_kind ]]") | fromYaml) }}
[%- endif %]
[%- if object.is_job %]
{{- /* A Job cannot be changed, so a changed one gets a new name. */}}
[%- endif %]
[[ object.head ]]
{{ include "[[ chart ]].metadata" (dict "root" . "name" [[ object.name ]] [[ object.namespace ]]"labels" (list [[ object.labels ]]) "annotations" $annotations) }}
[%- if object.metadata %]
[[ object.metadata ]]
[%- endif %]
[%- if object.body %]
[[ object.body ]]
[%- endif %]
{{- end }}
