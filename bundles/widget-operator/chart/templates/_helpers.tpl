{{/* Any value as a YAML string. Helm deletes "<no value>" from its output, so that is escaped. */}}
{{- define "widget-operator.text" -}}
{{- include "widget-operator.plain" . | quote | replace "<no value>" "\\u003cno value>" }}
{{- end }}

{{/* Any value as text. Through JSON, a million is not printed as 1e+06. */}}
{{- define "widget-operator.plain" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* Any value as JSON that is read back as it is: YAML refuses some characters that JSON allows, and breaks lines at others. */}}
{{- define "widget-operator.json" -}}
{{- $json := toJson . }}
{{- range regexFindAll "[\\x{7f}-\\x{9f}\\x{feff}\\x{fffe}\\x{ffff}]" $json -1 | uniq }}
{{- $json = replace . (printf "%+q" . | trimAll "\"") $json }}
{{- end }}
{{- $json }}
{{- end }}

{{/* Any value as YAML. toYaml drops or changes text with such characters, with "<no value>", or with a line break at its
end, so for those each entry is written as JSON. */}}
{{- define "widget-operator.yaml" -}}
{{- $json := include "widget-operator.json" . }}
{{- if not (regexMatch "\\\\(x|u00[0189]|u003c(no |\\\\u003c)|u202|uf|n\")" $json) }}
{{- toYaml . }}
{{- else if kindIs "map" . }}
{{- $lines := list }}
{{- range $key, $value := . }}
{{- $lines = append $lines (printf "%s: %s" (include "widget-operator.json" $key) (include "widget-operator.json" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- else if kindIs "slice" . }}
{{- range $index, $item := . }}{{ if $index }}{{ "\n" }}{{ end }}- {{ include "widget-operator.json" $item }}{{ end }}
{{- else }}
{{- $json }}
{{- end }}
{{- end }}

{{/* (list NAME LIMIT): a longer name is cut, and ends in a hash that keeps it distinct. */}}
{{- define "widget-operator.shorten" -}}
{{- $name := index . 0 }}
{{- if gt (len $name) (index . 1) }}
{{- printf "%s-%s" (trunc (int (sub (index . 1) 7)) $name | trimAll "-.") (sha256sum $name | trunc 6) }}
{{- else }}
{{- $name }}
{{- end }}
{{- end }}

{{/* The stem of this release's object names. It starts with a letter and has no dot, as a Service's name must. */}}
{{- define "widget-operator.fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- $chart := .Values.nameOverride | default "widget-operator" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "%s-%s" $chart $name }}
{{- else if not (contains $chart $name) }}
{{- $name = printf "%s-%s" $name $chart }}
{{- end }}
{{- include "widget-operator.shorten" (list (.Values.fullnameOverride | default $name) 40) }}
{{- end }}

{{/* The stem of names outside the release's namespace, where a release of the same name may also write. */}}
{{- define "widget-operator.clustername" -}}
{{- include "widget-operator.fullname" . }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}

{{/* Each subchart has a marker of its own. One that has the plain name already keeps it, since it dates the release. */}}
{{- define "widget-operator.markerName" -}}
{{- $name := print "dunnage-" .Release.Name }}
{{- if contains "/charts/" .Template.BasePath }}
{{- $holder := dig "metadata" "labels" "dunnage.dev/package" "" (lookup "v1" "ConfigMap" .Release.Namespace $name) }}
{{- if ne $holder "widget-operator" }}{{ $name = print $name ".widget-operator" }}{{ end }}
{{- end }}
{{- $name }}
{{- end }}

{{/* (list $ SUFFIX): a name that is short enough for every kind. */}}
{{- define "widget-operator.name" -}}
{{- include "widget-operator.shorten" (list (printf "%s-%s" (include "widget-operator.fullname" (first .)) (last .)) 52) }}
{{- end }}

{{/* (list MAP...): the entries of the maps, one a line. A later map wins, and null sets nothing. */}}
{{- define "widget-operator.entries" -}}
{{- $all := dict }}
{{- range . }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $all $key $value }}{{ end }}
{{- end }}
{{- end }}
{{- $lines := list }}
{{- range $key, $value := $all }}
{{- $plain := regexMatch "^[a-z][a-z0-9.-]*/[a-zA-Z0-9._-]+$" $key }}
{{- $lines = append $lines (printf "%s: %s" (ternary $key (include "widget-operator.text" $key) $plain) (include "widget-operator.text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "labels" (list MAP...) "annotations" (list MAP...)):
An object's metadata. The namespace is the release's unless given, and "" means none. */}}
{{- define "widget-operator.metadata" -}}
{{- $root := .root }}
{{- $version := $root.Chart.AppVersion | replace "+" "_" }}
{{- $standard := dict
  "app.kubernetes.io/name" "widget-operator"
  "app.kubernetes.io/instance" $root.Release.Name
  "app.kubernetes.io/version" (regexReplaceAll "[^a-zA-Z0-9._-]" $version "-" | trunc 63 | trimAll "._-")
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "._-") -}}
metadata:
  name: {{ include "widget-operator.text" .name }}
  {{- with ternary .namespace $root.Release.Namespace (hasKey . "namespace") }}
  namespace: {{ include "widget-operator.text" . }}
  {{- end }}
  labels:
    {{- include "widget-operator.entries" (concat (list $root.Values.commonLabels $standard) (.labels | default list)) | nindent 4 }}
  {{- with include "widget-operator.entries" (prepend (.annotations | default list) $root.Values.commonAnnotations) }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. Fails on what the operator cannot do. */}}
{{- define "widget-operator.watched" -}}
{{- $namespaces := (.Values.watch).namespaces | default list | toStrings | uniq | sortAlpha }}
{{- $mode := "MultiNamespace" }}
{{- if and (.Values.watch).all $namespaces }}
{{- fail "watch.all and watch.namespaces contradict each other: set only one. To drop the list that an upgrade keeps, set watch.namespaces=null." }}
{{- else if (.Values.watch).all }}
{{- $mode = "AllNamespaces" }}
{{- else if or (not $namespaces) (eq (join "," $namespaces) .Release.Namespace) }}
{{- $mode = "OwnNamespace" }}
{{- $namespaces = list .Release.Namespace }}
{{- else if eq (len $namespaces) 1 }}
{{- $mode = "SingleNamespace" }}
{{- end }}
{{- if not (has $mode (list "OwnNamespace" "SingleNamespace" "MultiNamespace" "AllNamespaces")) }}
{{- fail (printf "watch asks for %s, and widget-operator supports only OwnNamespace, SingleNamespace, MultiNamespace, AllNamespaces: change watch.namespaces or watch.all" $mode) }}
{{- end }}
{{- join "," $namespaces }}
{{- end }}

{{/* "true" if `lookup` sees a cluster, as it does not under `helm template` and Argo CD. Even an empty list is something. */}}
{{- define "widget-operator.seesCluster" -}}
{{- if not (hasKey . "seesCluster") }}
{{- $_ := set . "seesCluster" (not (empty (lookup "v1" "ServiceAccount" .Release.Namespace ""))) }}
{{- end }}
{{- if .seesCluster }}true{{ end }}
{{- end }}

{{/* The message for values that only an earlier chart's would lack. */}}
{{- define "widget-operator.lacksValues" -}}
The values of {{ . }} are missing. If this chart added them, upgrade with --reset-then-reuse-values in place of --reuse-values.
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "account" NAME "rules" YAML "annotations" (list MAP...)):
A role and its binding, if there are rules. The namespace "" makes both cluster-wide. */}}
{{- define "widget-operator.grant" -}}
{{- if trim .rules }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "widget-operator.metadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "widget-operator.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "widget-operator.text" .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
{{- end }}
