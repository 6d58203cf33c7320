{{/* Any value as a YAML string. Helm deletes "<no value>" from its output, so that is escaped. */}}
{{- define "batch-scheduler.text" -}}
{{- include "batch-scheduler.plain" . | quote | replace "<no value>" "\\u003cno value>" }}
{{- end }}

{{/* Any value as text. Through JSON, a million is not printed as 1e+06. */}}
{{- define "batch-scheduler.plain" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* (list NAME LIMIT): a longer name is cut, and ends in a hash that keeps it distinct. */}}
{{- define "batch-scheduler.shorten" -}}
{{- $name := index . 0 }}
{{- if gt (len $name) (index . 1) }}
{{- printf "%s-%s" (trunc (int (sub (index . 1) 7)) $name | trimAll "-.") (sha256sum $name | trunc 6) }}
{{- else }}
{{- $name }}
{{- end }}
{{- end }}

{{/* The stem of this release's object names. It starts with a letter and has no dot, as a Service's name must. */}}
{{- define "batch-scheduler.fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "batch-scheduler-%s" $name }}
{{- else if not (contains "batch-scheduler" $name) }}
{{- $name = printf "%s-batch-scheduler" $name }}
{{- end }}
{{- include "batch-scheduler.shorten" (list (.Values.fullnameOverride | default $name) 40) }}
{{- end }}

{{/* The stem of names outside the release's namespace, where a release of the same name may also write. */}}
{{- define "batch-scheduler.clustername" -}}
{{- include "batch-scheduler.fullname" . }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}

{{/* (list $ SUFFIX): a name that is short enough for every kind. */}}
{{- define "batch-scheduler.name" -}}
{{- include "batch-scheduler.shorten" (list (printf "%s-%s" (include "batch-scheduler.fullname" (first .)) (last .)) 52) }}
{{- end }}

{{/* (list MAP...): the entries of the maps, one a line. A later map wins. */}}
{{- define "batch-scheduler.entries" -}}
{{- $all := dict }}
{{- range . }}
{{- range $key, $value := . }}
{{- $_ := set $all $key $value }}
{{- end }}
{{- end }}
{{- $lines := list }}
{{- range $key, $value := $all }}
{{- $plain := regexMatch "^[a-z][a-z0-9.-]*/[a-zA-Z0-9._-]+$" $key }}
{{- $lines = append $lines (printf "%s: %s" (ternary $key (quote $key) $plain) (include "batch-scheduler.text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "labels" (list MAP...) "annotations" (list MAP...)):
An object's metadata. The namespace is the release's unless given, and "" means none. */}}
{{- define "batch-scheduler.metadata" -}}
{{- $root := .root }}
{{- $version := $root.Chart.AppVersion | replace "+" "_" }}
{{- $standard := dict
  "app.kubernetes.io/name" "batch-scheduler"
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
    {{- include "batch-scheduler.entries" (concat (list $root.Values.commonLabels $standard) (.labels | default list)) | nindent 4 }}
  {{- with include "batch-scheduler.entries" (prepend (.annotations | default list) $root.Values.commonAnnotations) }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. Fails on what the operator cannot do. */}}
{{- define "batch-scheduler.watched" -}}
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
{{- if not (has $mode (list "AllNamespaces")) }}
{{- fail (printf "watch asks for %s, and batch-scheduler supports only AllNamespaces: change watch.namespaces or watch.all" $mode) }}
{{- end }}
{{- join "," $namespaces }}
{{- end }}

{{/* "true" if `lookup` sees a cluster, as it does not under `helm template` and Argo CD. Even an empty list is something. */}}
{{- define "batch-scheduler.seesCluster" -}}
{{- if not (hasKey . "seesCluster") }}
{{- $_ := set . "seesCluster" (not (empty (lookup "v1" "ServiceAccount" .Release.Namespace ""))) }}
{{- end }}
{{- if .seesCluster }}true{{ end }}
{{- end }}

{{/* (list $ IMAGE): an image reference. */}}
{{- define "batch-scheduler.image" -}}
{{- $image := last . }}
{{- with ((first .).Values.global).imageRegistry | default $image.registry }}{{ . }}/{{ end }}
{{- $image.repository }}
{{- with include "batch-scheduler.plain" $image.tag }}:{{ . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A container's resources. A request without a limit gets an equal one, so that no LimitRange default is below it. */}}
{{- define "batch-scheduler.resources" -}}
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
{{- define "batch-scheduler.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "batch-scheduler.metadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "batch-scheduler.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
