{{- /* Tells other releases, and the uninstall, what this release uses. The hook reads its settings from here, so
that kubectl can change them when Helm, after a failed uninstall, no longer upgrades. */}}
{{- range list "crds" "uninstall" }}
{{- if kindIs "invalid" (index $.Values .) }}
{{- fail (printf "The value `%s` is null, as a key with nothing under it is. That would drop its settings, which say what is kept: remove the key." .) }}
{{- end }}
{{- end }}
{{- include "widget-operator.resolveCrds" . }}
{{- $uses := list }}
{{- $manages := list }}
{{- range .crds }}
{{- $uses = append $uses .name }}
{{- if and .shipped (ne .policy "skip") }}{{ $manages = append $manages .name }}{{ end }}
{{- end }}
{{- $watch := "-" }}
{{- if not (.Values.crds).only }}{{ $watch = include "widget-operator.watched" . | default "*" }}{{ end }}
{{- if .Release.IsUpgrade }}{{ include "widget-operator.refuseToStrand" (list . $watch) }}{{ end }}
{{- $labels := dict "dunnage.dev/marker" "v1" "dunnage.dev/package" "widget-operator" }}
apiVersion: v1
kind: ConfigMap
{{ include "widget-operator.metadata" (dict "root" . "name" (include "widget-operator.markerName" .) "labels" (list $labels)) }}
data:
  release: {{ .Release.Name | quote }}
  version: {{ .Chart.Version | quote }}
  watch: {{ $watch | quote }}
  uses: {{ join "," $uses | quote }}
  manages: {{ join "," $manages | quote }}
  # CRD, kind, scope, policy, what an uninstall does, order, finalizers
  resources: |
    {{- range .crds }}
    {{ .name }} {{ .kind }} {{ .scope }} {{ .policy }} {{ .onUninstall }} {{ .order }} {{ join "," .finalizers | default "-" }}
    {{- end }}
  # Resource, where, selector
  operands: |
    deployments.apps watched labels:made-by=widget-operator
    configmaps watched labels:made-by=widget-operator
    leases.coordination.k8s.io own name:widget-operator
  volumes: {{ (.Values.uninstall).volumes | default "ask" | quote }}
  older: {{ (.Values.uninstall).older | default "keep" | quote }}
  stranded: {{ (.Values.uninstall).stranded | default "stop" | quote }}
  elsewhere: {{ (.Values.uninstall).elsewhere | default "ask" | quote }}
  {{- if not (include "widget-operator.seesCluster" .) }}
  # Where it was rendered for, since kustomize may move it.
  home: {{ .Release.Namespace | quote }}
  # API version, kind, namespace, name
  objects: |
    {{- include "widget-operator.inventory" . | trim | nindent 4 }}
  {{- end }}
  {{- with (.Values.watch).abandon }}
  abandon: {{ join "," . | quote }}
  {{- end }}
