{{/* Any value as a YAML string. Helm deletes "<no value>" from its output, so that is escaped. */}}
{{- define "[[ chart ]].text" -}}
{{- include "[[ chart ]].plain" . | quote | replace "<no value>" "\\u003cno value>" }}
{{- end }}

{{/* Any value as text. Through JSON, a million is not printed as 1e+06. */}}
{{- define "[[ chart ]].plain" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* (list NAME LIMIT): a longer name is cut, and ends in a hash that keeps it distinct. */}}
{{- define "[[ chart ]].shorten" -}}
{{- $name := index . 0 }}
{{- if gt (len $name) (index . 1) }}
{{- printf "%s-%s" (trunc (int (sub (index . 1) 7)) $name | trimAll "-.") (sha256sum $name | trunc 6) }}
{{- else }}
{{- $name }}
{{- end }}
{{- end }}

{{/* The stem of this release's object names. It starts with a letter and has no dot, as a Service's name must. */}}
{{- define "[[ chart ]].fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "[[ chart ]]-%s" $name }}
{{- else if not (contains "[[ chart ]]" $name) }}
{{- $name = printf "%s-[[ chart ]]" $name }}
{{- end }}
{{- include "[[ chart ]].shorten" (list (.Values.fullnameOverride | default $name) 40) }}
{{- end }}

{{/* The stem of names outside the release's namespace, where a release of the same name may also write. */}}
{{- define "[[ chart ]].clustername" -}}
{{- include "[[ chart ]].fullname" . }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}

{{/* (list $ SUFFIX): a name that is short enough for every kind. */}}
{{- define "[[ chart ]].name" -}}
{{- include "[[ chart ]].shorten" (list (printf "%s-%s" (include "[[ chart ]].fullname" (first .)) (last .)) 52) }}
{{- end }}

{{/* (list MAP...): the entries of the maps, one a line. A later map wins. */}}
{{- define "[[ chart ]].entries" -}}
{{- $all := dict }}
{{- range . }}
{{- range $key, $value := . }}
{{- $_ := set $all $key $value }}
{{- end }}
{{- end }}
{{- $lines := list }}
{{- range $key, $value := $all }}
{{- $plain := regexMatch "^[a-z][a-z0-9.-]*/[a-zA-Z0-9._-]+$" $key }}
{{- $lines = append $lines (printf "%s: %s" (ternary $key (quote $key) $plain) (include "[[ chart ]].text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "labels" (list MAP...) "annotations" (list MAP...)):
An object's metadata. The namespace is the release's unless given, and "" means none. */}}
{{- define "[[ chart ]].metadata" -}}
{{- $root := .root }}
{{- $version := $root.Chart.AppVersion | replace "+" "_" }}
{{- $standard := dict
  "app.kubernetes.io/name" "[[ package ]]"
  "app.kubernetes.io/instance" $root.Release.Name
  "app.kubernetes.io/version" (regexReplaceAll "[^a-zA-Z0-9._-]" $version "-" | trunc 63 | trimAll "._-")
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "._-") -}}
metadata:
  name: {{ .name | quote }}
  {{- with ternary .namespace $root.Release.Namespace (hasKey . "namespace") }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "[[ chart ]].entries" (concat (list $root.Values.commonLabels $standard) (.labels | default list)) | nindent 4 }}
  {{- with include "[[ chart ]].entries" (prepend (.annotations | default list) $root.Values.commonAnnotations) }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. Fails on what the operator cannot do. */}}
{{- define "[[ chart ]].watched" -}}
{{- $namespaces := .Values.watch.namespaces | default list | toStrings | uniq | sortAlpha }}
{{- $mode := "MultiNamespace" }}
{{- if and .Values.watch.all $namespaces }}
{{- fail "watch.all and watch.namespaces contradict each other: set only one. To drop the list that an upgrade keeps, set watch.namespaces=null." }}
{{- else if .Values.watch.all }}
{{- $mode = "AllNamespaces" }}
{{- else if or (not $namespaces) (eq (join "," $namespaces) .Release.Namespace) }}
{{- $mode = "OwnNamespace" }}
{{- $namespaces = list .Release.Namespace }}
{{- else if eq (len $namespaces) 1 }}
{{- $mode = "SingleNamespace" }}
{{- end }}
{{- if not (has $mode (list[% for mode in modes %] "[[ mode ]]"[% endfor %])) }}
{{- fail (printf "watch asks for %s, and [[ package ]] supports only [[ modes | join(sep=", ") ]]: change watch.namespaces or watch.all" $mode) }}
{{- end }}
{{- join "," $namespaces }}
{{- end }}

{{/* "true" if `lookup` sees a cluster, as it does not under `helm template` and Argo CD. Even an empty list is something. */}}
{{- define "[[ chart ]].seesCluster" -}}
{{- if not (hasKey . "seesCluster") }}
{{- $_ := set . "seesCluster" (not (empty (lookup "v1" "ServiceAccount" .Release.Namespace ""))) }}
{{- end }}
{{- if .seesCluster }}true{{ end }}
{{- end }}

{{/* (list $ IMAGE): an image reference. */}}
{{- define "[[ chart ]].image" -}}
{{- $image := last . }}
{{- with ((first .).Values.global).imageRegistry | default $image.registry }}{{ . }}/{{ end }}
{{- $image.repository }}
{{- with include "[[ chart ]].plain" $image.tag }}:{{ . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A container's resources. A request without a limit gets an equal one, so that no LimitRange default is below it. */}}
{{- define "[[ chart ]].resources" -}}
{{- $resources := deepCopy (. | default dict) }}
{{- $limits := $resources.limits | default dict }}
{{- range $name, $request := $resources.requests }}
{{- if kindIs "invalid" (index $limits $name) }}
{{- $_ := set $limits $name $request }}
{{- end }}
{{- end }}
{{- with $limits }}{{ $_ := set $resources "limits" . }}{{ end }}
{{- with $resources }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "account" NAME "rules" YAML "annotations" (list MAP...)):
A role and its binding. The namespace "" makes both cluster-wide. */}}
{{- define "[[ chart ]].grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "[[ chart ]].metadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "[[ chart ]].metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
