{{/* Any value as a YAML string. Helm deletes "<no value>" from its output, so that is escaped. */}}
{{- define "zqstored.text" -}}
{{- include "zqstored.plain" . | quote | replace "<no value>" "\\u003cno value>" }}
{{- end }}

{{/* Any value as text. Through JSON, a million is not printed as 1e+06. */}}
{{- define "zqstored.plain" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* (list NAME LIMIT): a longer name is cut, and ends in a hash that keeps it distinct. */}}
{{- define "zqstored.shorten" -}}
{{- $name := index . 0 }}
{{- if gt (len $name) (index . 1) }}
{{- printf "%s-%s" (trunc (int (sub (index . 1) 7)) $name | trimAll "-.") (sha256sum $name | trunc 6) }}
{{- else }}
{{- $name }}
{{- end }}
{{- end }}

{{/* The stem of this release's object names. It starts with a letter and has no dot, as a Service's name must. */}}
{{- define "zqstored.fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "zqstored-%s" $name }}
{{- else if not (contains "zqstored" $name) }}
{{- $name = printf "%s-zqstored" $name }}
{{- end }}
{{- include "zqstored.shorten" (list (.Values.fullnameOverride | default $name) 40) }}
{{- end }}

{{/* The stem of names outside the release's namespace, where a release of the same name may also write. */}}
{{- define "zqstored.clustername" -}}
{{- include "zqstored.fullname" . }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}

{{/* (list $ SUFFIX): a name that is short enough for every kind. */}}
{{- define "zqstored.name" -}}
{{- include "zqstored.shorten" (list (printf "%s-%s" (include "zqstored.fullname" (first .)) (last .)) 52) }}
{{- end }}

{{/* (list MAP...): the entries of the maps, one a line. A later map wins. */}}
{{- define "zqstored.entries" -}}
{{- $all := dict }}
{{- range . }}
{{- range $key, $value := . }}
{{- $_ := set $all $key $value }}
{{- end }}
{{- end }}
{{- $lines := list }}
{{- range $key, $value := $all }}
{{- $plain := regexMatch "^[a-z][a-z0-9.-]*/[a-zA-Z0-9._-]+$" $key }}
{{- $lines = append $lines (printf "%s: %s" (ternary $key (quote $key) $plain) (include "zqstored.text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "labels" (list MAP...) "annotations" (list MAP...)):
An object's metadata. The namespace is the release's unless given, and "" means none. */}}
{{- define "zqstored.metadata" -}}
{{- $root := .root }}
{{- $version := $root.Chart.AppVersion | replace "+" "_" }}
{{- $standard := dict
  "app.kubernetes.io/name" "zqstored"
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
    {{- include "zqstored.entries" (concat (list $root.Values.commonLabels $standard) (.labels | default list)) | nindent 4 }}
  {{- with include "zqstored.entries" (prepend (.annotations | default list) $root.Values.commonAnnotations) }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. Fails on what the operator cannot do. */}}
{{- define "zqstored.watched" -}}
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
{{- if not (has $mode (list "OwnNamespace" "SingleNamespace" "MultiNamespace" "AllNamespaces")) }}
{{- fail (printf "watch asks for %s, and zqstored supports only OwnNamespace, SingleNamespace, MultiNamespace, AllNamespaces: change watch.namespaces or watch.all" $mode) }}
{{- end }}
{{- join "," $namespaces }}
{{- end }}

{{/* (list $ IMAGE): an image reference. */}}
{{- define "zqstored.image" -}}
{{- $image := last . }}
{{- with ((first .).Values.global).imageRegistry | default $image.registry }}{{ . }}/{{ end }}
{{- $image.repository }}
{{- with include "zqstored.plain" $image.tag }}:{{ . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A container's resources. A request without a limit gets an equal one, so that no LimitRange default is below it. */}}
{{- define "zqstored.resources" -}}
{{- $resources := deepCopy (. | default dict) }}
{{- $limits := $resources.limits | default dict }}
{{- range $name, $request := $resources.requests }}
{{- if kindIs "invalid" (index $limits $name) }}
{{- $_ := set $limits $name $request }}
{{- end }}
{{- end }}
{{- toYaml (set $resources "limits" $limits) }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "account" NAME "rules" YAML "annotations" (list MAP...)):
A role and its binding. The namespace "" makes both cluster-wide. */}}
{{- define "zqstored.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "zqstored.metadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "zqstored.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
