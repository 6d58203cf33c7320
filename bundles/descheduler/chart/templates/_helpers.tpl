{{/* Any value as a YAML string. Helm deletes "<no value>" from its output, so that is escaped. */}}
{{- define "descheduler.text" -}}
{{- include "descheduler.plain" . | quote | replace "<no value>" "\\u003cno value>" }}
{{- end }}

{{/* Any value as text. Through JSON, a million is not printed as 1e+06. */}}
{{- define "descheduler.plain" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* (list NAME LIMIT): a longer name is cut, and ends in a hash that keeps it distinct. */}}
{{- define "descheduler.shorten" -}}
{{- $name := index . 0 }}
{{- if gt (len $name) (index . 1) }}
{{- printf "%s-%s" (trunc (int (sub (index . 1) 7)) $name | trimAll "-.") (sha256sum $name | trunc 6) }}
{{- else }}
{{- $name }}
{{- end }}
{{- end }}

{{/* The stem of this release's object names. It starts with a letter and has no dot, as a Service's name must. */}}
{{- define "descheduler.fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "descheduler-%s" $name }}
{{- else if not (contains "descheduler" $name) }}
{{- $name = printf "%s-descheduler" $name }}
{{- end }}
{{- include "descheduler.shorten" (list (.Values.fullnameOverride | default $name) 40) }}
{{- end }}

{{/* The stem of names outside the release's namespace, where a release of the same name may also write. */}}
{{- define "descheduler.clustername" -}}
{{- include "descheduler.fullname" . }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}

{{/* (list $ SUFFIX): a name that is short enough for every kind. */}}
{{- define "descheduler.name" -}}
{{- include "descheduler.shorten" (list (printf "%s-%s" (include "descheduler.fullname" (first .)) (last .)) 52) }}
{{- end }}

{{/* (list MAP...): the entries of the maps, one a line. A later map wins. */}}
{{- define "descheduler.entries" -}}
{{- $all := dict }}
{{- range . }}
{{- range $key, $value := . }}
{{- $_ := set $all $key $value }}
{{- end }}
{{- end }}
{{- $lines := list }}
{{- range $key, $value := $all }}
{{- $plain := regexMatch "^[a-z][a-z0-9.-]*/[a-zA-Z0-9._-]+$" $key }}
{{- $lines = append $lines (printf "%s: %s" (ternary $key (quote $key) $plain) (include "descheduler.text" $value)) }}
{{- end }}
{{- join "\n" $lines }}
{{- end }}

{{/* (dict "root" $ "name" NAME "namespace" NAMESPACE "labels" (list MAP...) "annotations" (list MAP...)):
An object's metadata. The namespace is the release's unless given, and "" means none. */}}
{{- define "descheduler.metadata" -}}
{{- $root := .root }}
{{- $version := $root.Chart.AppVersion | replace "+" "_" }}
{{- $standard := dict
  "app.kubernetes.io/name" "descheduler"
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
    {{- include "descheduler.entries" (concat (list $root.Values.commonLabels $standard) (.labels | default list)) | nindent 4 }}
  {{- with include "descheduler.entries" (prepend (.annotations | default list) $root.Values.commonAnnotations) }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The watched namespaces with commas between, or nothing for all. Fails on what the operator cannot do. */}}
{{- define "descheduler.watched" -}}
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
{{- if not (has $mode (list "OwnNamespace")) }}
{{- fail (printf "watch asks for %s, and descheduler supports only OwnNamespace: change watch.namespaces or watch.all" $mode) }}
{{- end }}
{{- join "," $namespaces }}
{{- end }}

{{/* "true" if `lookup` sees a cluster, as it does not under `helm template` and Argo CD. Even an empty list is something. */}}
{{- define "descheduler.seesCluster" -}}
{{- if not (hasKey . "seesCluster") }}
{{- $_ := set . "seesCluster" (not (empty (lookup "v1" "ServiceAccount" .Release.Namespace ""))) }}
{{- end }}
{{- if .seesCluster }}true{{ end }}
{{- end }}

{{/* (list $ IMAGE): an image reference. */}}
{{- define "descheduler.image" -}}
{{- $image := last . }}
{{- with ((first .).Values.global).imageRegistry | default $image.registry }}{{ . }}/{{ end }}
{{- $image.repository }}
{{- with include "descheduler.plain" $image.tag }}:{{ . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* A container's resources. A request without a limit gets an equal one, so that no LimitRange default is below it. */}}
{{- define "descheduler.resources" -}}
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
{{- define "descheduler.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "descheduler.metadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "descheduler.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
