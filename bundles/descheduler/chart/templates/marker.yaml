{{- /* Tells other releases, and the uninstall, what this release uses. The hook reads its settings from here, so
that kubectl can change them when Helm, after a failed uninstall, no longer upgrades. */}}
{{- range list "crds" "uninstall" }}
{{- if kindIs "invalid" (index $.Values .) }}
{{- fail (printf "The value `%s` is null, as a key with nothing under it is. That would drop its settings, which say what is kept: remove the key." .) }}
{{- end }}
{{- end }}
{{- include "descheduler.resolveCrds" . }}
{{- $uses := list }}
{{- $manages := list }}
{{- range .crds }}
{{- $uses = append $uses .name }}
{{- if and .shipped (ne .policy "skip") }}{{ $manages = append $manages .name }}{{ end }}
{{- end }}
{{- $watch := "-" }}
{{- if not (.Values.crds).only }}{{ $watch = include "descheduler.watched" . | default "*" }}{{ end }}
{{- if .Release.IsUpgrade }}{{ include "descheduler.refuseToStrand" (list . $watch) }}{{ end }}
{{- $labels := dict "dunnage.dev/marker" "v1" "dunnage.dev/package" "descheduler" }}
apiVersion: v1
kind: ConfigMap
{{ include "descheduler.metadata" (dict "root" . "name" (include "descheduler.markerName" .) "labels" (list $labels)) }}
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
    deployments.apps watched labels:app.kubernetes.io/managed-by=descheduler-operator
  volumes: {{ (.Values.uninstall).volumes | default "ask" | quote }}
  older: {{ (.Values.uninstall).older | default "keep" | quote }}
  stranded: {{ (.Values.uninstall).stranded | default "stop" | quote }}
  elsewhere: {{ (.Values.uninstall).elsewhere | default "ask" | quote }}
  {{- if not (include "descheduler.seesCluster" .) }}
  # Where it was rendered for, since kustomize may move it.
  home: {{ .Release.Namespace | quote }}
  # API version, kind, namespace, name
  objects: |
    {{- include "descheduler.inventory" . | trim | nindent 4 }}
  {{- end }}
  {{- with (.Values.watch).abandon }}
  abandon: {{ join "," . | quote }}
  {{- end }}
