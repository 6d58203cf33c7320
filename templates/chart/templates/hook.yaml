[%- for grant in hook.grants -%]
{{- define "[[ chart ]].hook.[[ hook.name ]].[[ grant.field ]]" }}
[[ grant.rules ]]
{{- end }}

[% endfor -%]
{{- if [% if hook.when %]and (not (.Values.crds).only) [[ hook.when ]][% else %]not (.Values.crds).only[% endif %] }}
{{- /* Each event has its own account: Argo CD would remove a shared one between its phases. */}}
{{- range $event := list[% for event in hook.events %] "[[ event ]]"[% endfor %] }}
{{- $name := include "[[ chart ]].name" (list $ (print "[[ hook.name ]]-" $event)) }}
{{- $support := dict "root" $ "name" $name "annotations" (list (include "[[ chart ]].hookSupport" (list $event [[ hook.weight ]]) | fromYaml)) }}
[%- if hook.given_account %]
{{- $account := [[ hook.given_account ]] }}
[%- else %]
{{- $account := $name }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "[[ chart ]].metadata" $support }}
[%- endif %]
[%- for grant in hook.grants %]
{{- $role := dict "name" (print (include "[[ chart ]].clustername" $) ":[[ hook.name ]]-" $event) "namespace" [% if grant.field == "rules" %]$.Release.Namespace[% else %]""[% endif %] "account" $account }}
{{- include "[[ chart ]].grant" (merge (set $role "rules" (include "[[ chart ]].hook.[[ hook.name ]].[[ grant.field ]]" $)) $support) }}
[%- endfor %]
---
apiVersion: batch/v1
kind: Job
{{ include "[[ chart ]].metadata" (dict "root" $ "name" $name "annotations" (list (include "[[ chart ]].hookJob" (list $event [[ hook.weight ]]) | fromYaml))) }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ ($.Values.hooks).deadlineSeconds | default 1800 | int64 }}
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        {{- include "[[ chart ]].noMesh" $ | nindent 8 }}
      annotations:
        {{- include "[[ chart ]].noMesh" $ | nindent 8 }}
    spec:
      serviceAccountName: {{ include "[[ chart ]].text" $account }}
[%- for field in hook.inherited %]
      {{- with $.Values.[[ field ]] }}
      [[ field ]]:
        {{- include "[[ chart ]].yaml" . | nindent 8 }}
      {{- end }}
[%- endfor %]
[[ hook.pod ]]
{{- end }}
{{- end }}
