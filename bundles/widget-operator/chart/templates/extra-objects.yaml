{{- include "widget-operator.resolveCrds" . }}
{{- range $object := .Values.extraObjects }}
{{- $annotations := list $object.metadata.annotations }}
{{- /* These take data along that the release did not make, so neither a rollback nor an uninstall deletes them unasked. */}}
{{- if has $object.kind (list "PersistentVolumeClaim" "PersistentVolume" "Namespace" "CustomResourceDefinition") }}
{{- $annotations = prepend $annotations (dict "helm.sh/resource-policy" "keep") }}
{{- end }}
{{- range $.crds }}
{{- if and (eq .kind $object.kind) (eq (splitn "." 2 .name)._1 (dir $object.apiVersion)) }}
{{- /* A rollback would delete a resource of the package's own kind with all that it owns, so only the uninstall may. */}}
{{- if not (pick ($object.metadata.annotations | default dict) "helm.sh/resource-policy" "helm.sh/hook") }}
{{- $annotations = append $annotations (dict "helm.sh/resource-policy" "keep" "dunnage.dev/goes-with-release" "true") }}
{{- end }}
{{- $annotations = prepend $annotations (include "widget-operator.untilServed" (list $ (print $object.apiVersion "/" $object.kind)) | fromYaml) }}
{{- end }}
{{- end }}
---
{{ include "widget-operator.yaml" (pick $object "apiVersion" "kind") }}
{{ include "widget-operator.metadata" (dict "root" $ "name" $object.metadata.name "namespace" ($object.metadata.namespace | default "") "labels" (list $object.metadata.labels) "annotations" $annotations) }}
{{- with omit $object.metadata "name" "namespace" "labels" "annotations" }}
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with omit $object "apiVersion" "kind" "metadata" }}
{{ include "widget-operator.yaml" . }}
{{- end }}
{{- end }}
