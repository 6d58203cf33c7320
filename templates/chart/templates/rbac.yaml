[%- for grant in w.grants -%]
{{- define "[[ chart ]].[[ w.name ]].[[ grant.field ]]" }}
[[ grant.rules ]]
{{- end }}

[% endfor -%]
{{- if [% if w.when %]and (not (.Values.crds).only) [[ w.when ]][% else %]not (.Values.crds).only[% endif %] }}
{{- $account := [% if w.fixed_account %]"[[ w.fixed_account ]]"[% else %]include "[[ chart ]].[[ w.name ]].serviceAccount" .[% endif %] }}
{{- $labels := list (dict "app.kubernetes.io/component" "[% if w.fixed_account %]operand[% else %][[ w.name ]][% endif %]") }}
[%- if w.fixed_account %]
apiVersion: v1
kind: ServiceAccount
{{ include "[[ chart ]].metadata" (dict "root" . "name" $account "labels" $labels) }}
[%- elif not w.given_account %]
{{- $values := [[ w.values ]].serviceAccount }}
{{- if ($values).create }}
apiVersion: v1
kind: ServiceAccount
{{ include "[[ chart ]].metadata" (dict "root" . "name" $account "labels" $labels "annotations" (list $values.annotations)) }}
{{- end }}
[%- endif %]
[%- if w.grants %]
{{- if (.Values.rbac).create }}
{{- $stem := printf "%s-[[ w.name ]]" (include "[[ chart ]].clustername" .) }}
{{- $common := dict "root" . "account" $account "labels" $labels }}
[%- for grant in w.grants %]
{{- $rules := include "[[ chart ]].[[ w.name ]].[[ grant.field ]]" . }}
[%- if grant.field == "rules" %]
{{- /* As under OLM: in the release's namespace and each watched one, or cluster-wide. */}}
{{- $watched := include "[[ chart ]].watched" . }}
{{- range ternary (list "") (append (splitList "," $watched) .Release.Namespace | uniq) (empty $watched) }}
{{- include "[[ chart ]].grant" (merge (dict "name" $stem "namespace" . "rules" $rules) $common) }}
{{- end }}
[%- elif grant.field == "ownRules" %]
{{- include "[[ chart ]].grant" (merge (dict "name" (print $stem ":own") "namespace" .Release.Namespace "rules" $rules) $common) }}
[%- else %]
{{- include "[[ chart ]].grant" (merge (dict "name" (print $stem ":cluster") "namespace" "" "rules" $rules) $common) }}
[%- endif %]
[%- endfor %]
{{- end }}
[%- endif %]
{{- end }}
