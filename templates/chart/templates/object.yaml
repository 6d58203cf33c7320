{{- if [% if object.when %]and .Values.[[ object.when ]] ([% endif %]not .Values.crds.only[% if object.when %])[% endif %] }}
{{- $annotations := list [[ object.annotations ]]}}
[%- if object.own_kind %]
{{- /* Helm cannot create a resource before its CRD exists. Until then it is a hook that the next upgrade adopts. */}}
{{- if and (not (.Capabilities.APIVersions.Has "[[ object.own_kind ]]")) (include "[[ chart ]].seesCluster" .) }}
{{- range .Capabilities.APIVersions }}
{{- if and (eq (base .) (base "[[ object.own_kind ]]")) (eq (dir (dir .)) (dir (dir "[[ object.own_kind ]]"))) }}
{{- fail "The chart has a resource of [[ object.own_kind ]], a version that the cluster does not serve yet, and Helm could only replace it. Use `dunnage upgrade`, which applies the CRD first." }}
{{- end }}
{{- end }}
{{- $annotations = append $annotations (dict "helm.sh/hook" "post-install,post-upgrade" "meta.helm.sh/release-name" .Release.Name "meta.helm.sh/release-namespace" .Release.Namespace) }}
{{- end }}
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
