{{- define "[[ chart ]].[[ w.name ]].name" -}}
{{- [[ w.object_name ]] }}
{{- end }}

{{- define "[[ chart ]].[[ w.name ]].serviceAccount" -}}
[%- if w.given_account %]
{{- [[ w.given_account ]] }}
[%- else %]
{{- $account := [[ w.values ]].serviceAccount | default dict }}
{{- $account.name | default (ternary (include "[[ chart ]].name" (list . "[[ w.name ]]")) "default" (not (empty $account.create))) }}
[%- endif %]
{{- end }}

{{- define "[[ chart ]].[[ w.name ]].selector" -}}
{{- include "[[ chart ]].entries" (list [[ w.selector ]]) }}
{{- end }}

{{- define "[[ chart ]].[[ w.name ]].pod" -}}
{{- $values := [[ w.values ]] -}}
serviceAccountName: {{ include "[[ chart ]].text" (include "[[ chart ]].[[ w.name ]].serviceAccount" .) }}
[%- for setting in w.pod_settings %]
{{- with $values.[[ setting.value ]] }}
[[ setting.field ]]:
  {{- include "[[ chart ]].yaml" . | nindent 2 }}
{{- end }}
[%- endfor %]
[%- for list in w.container_lists %]
[[ list.field ]]:
[%- for c in list.containers %]
[%- if c.when %]
  {{- if [[ c.when ]] }}
[%- endif %]
[%- if c.is_main %]
  {{- $container := $values }}
[%- else %]
  {{- $container := get ($values.containers | default dict) [[ c.name ]] | required (include "[[ chart ]].lacksValues" [[ c.name ]]) }}
[%- endif %]
  - name: [[ c.name ]]
    image: {{ include "[[ chart ]].text" [[ c.image ]] }}
    {{- with [[ c.pull_policy ]] }}
    imagePullPolicy: {{ . }}
    {{- end }}
[%- if c.args %]
    args:
[[ c.args ]]
[%- else %]
    {{- if $container.extraArgs }}
    args:
    {{- end }}
[%- endif %]
      {{- range $container.extraArgs }}
      - {{ include "[[ chart ]].text" . }}
      {{- end }}
[%- if c.env %]
    env:
[[ c.env ]]
[%- else %]
    {{- if $container.extraEnv }}
    env:
    {{- end }}
[%- endif %]
      {{- range $container.extraEnv }}
      - name: {{ include "[[ chart ]].text" .name }}
        {{- if .valueFrom }}
        valueFrom:
          {{- include "[[ chart ]].yaml" .valueFrom | nindent 10 }}
        {{- else }}
        value: {{ include "[[ chart ]].text" .value }}
        {{- end }}
      {{- end }}
    {{- with include "[[ chart ]].resources" (list $container.resources[[ c.limits ]]) }}
    resources:
      {{- . | nindent 6 }}
    {{- end }}
    {{- with $container.securityContext }}
    securityContext:
      {{- include "[[ chart ]].yaml" . | nindent 6 }}
    {{- end }}
[[ c.rest ]]
[%- if c.when %]
  {{- end }}
[%- endif %]
[%- endfor %]
[%- endfor %]
[[ w.pod ]]
{{- end }}

{{- if [% if w.when %]and (not (.Values.crds).only) [[ w.when ]][% else %]not (.Values.crds).only[% endif %] }}
[%- if w.values == ".Values" %]
{{- $values := .Values }}
[%- else %]
{{- $values := get (.Values.workloads | default dict) "[[ w.name ]]" | required (include "[[ chart ]].lacksValues" "[[ w.name ]]") }}
[%- endif %]
{{- $pod := include "[[ chart ]].withPodSpec" (list (include "[[ chart ]].[[ w.name ]].pod" .) $values.podSpec[[ w.optional_containers ]]) }}
{{- $name := include "[[ chart ]].[[ w.name ]].name" . }}
{{- $selector := include "[[ chart ]].[[ w.name ]].selector" . }}
{{- $component := dict "app.kubernetes.io/component" "[[ w.name ]]" }}
apiVersion: apps/v1
kind: [[ w.kind ]]
{{ include "[[ chart ]].metadata" (dict "root" . "name" $name "labels" (list $component [[ w.labels ]]$values.labels) "annotations" (list [[ w.annotations ]]$values.annotations)) }}
spec:
[%- if w.kind != "DaemonSet" %]
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas | int64 }}
  {{- end }}
[%- endif %]
[%- if w.headless %]
  serviceName: {{ include "[[ chart ]].name" (list . "[[ w.name ]]") | quote }}
[%- endif %]
  {{- with $values.updateStrategy }}
  [[ w.strategy_field ]]:
    {{- include "[[ chart ]].yaml" . | nindent 4 }}
[%- if w.kind == "Deployment" %]
    {{- /* Server-side apply can then remove it, as a later change to Recreate needs. */}}
    {{- if and (eq (toString .type) "RollingUpdate") (not (hasKey . "rollingUpdate")) }}
    rollingUpdate: {}
    {{- end }}
[%- endif %]
[%- if w.strategy %]
  {{- else }}
[[ w.strategy ]]
[%- endif %]
  {{- end }}
[%- if w.spec %]
[[ w.spec ]]
[%- endif %]
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "[[ chart ]].entries" (list .Values.commonLabels [[ w.pod_labels ]]$values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- $checksum := dict }}
      {{- with include "[[ chart ]].checksum" (list . $pod[[ w.configuration ]]) }}{{ $checksum = dict "checksum/values" . }}{{ end }}
      {{- with include "[[ chart ]].entries" (list $checksum [[ w.pod_annotations ]]$values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      {{- $pod | nindent 6 }}
[%- if w.headless %]
---
apiVersion: v1
kind: Service
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]")) "labels" (list $component)) }}
spec:
  clusterIP: None
  selector:
    {{- $selector | nindent 4 }}
[%- endif %]
[%- if w.kind != "DaemonSet" %]
{{- if ($values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "[[ chart ]].metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- /* Zero is a number here, and only null and empty text are unset. */}}
  {{- if include "[[ chart ]].plain" $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ include "[[ chart ]].json" $values.podDisruptionBudget.minAvailable }}
  {{- else if include "[[ chart ]].plain" $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ include "[[ chart ]].json" $values.podDisruptionBudget.maxUnavailable }}
  {{- else }}
  {{- fail "podDisruptionBudget needs minAvailable or maxUnavailable: with neither, no pod could be evicted." }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
[%- endif %]
{{- if ($values.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
[%- if w.varying_ports %]
  {{- $ports := list }}
[%- for port in w.varying_ports %]
  [% if port.when %]{{- if [[ port.when ]] }}{{[% else %]{{-[% endif %] $ports = append $ports (dict "port" [[ port.port ]] "protocol" [[ port.protocol ]]) }}[% if port.when %]{{ end }}[% endif %]
[%- endfor %]
  {{- if and $ports (kindIs "invalid" $values.networkPolicy.ingress) }}
  ingress:
    - ports:
        {{- toYaml (uniq $ports) | nindent 8 }}
  {{- end }}
[%- endif %]
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "[[ chart ]].yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "[[ chart ]].yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
[%- if w.metrics_port %]
{{- $metrics := dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]-metrics")) "labels" (list $component) }}
{{- if or (($values.metrics).service).enabled (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: v1
kind: Service
{{ include "[[ chart ]].metadata" $metrics }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: metrics
      port: {{ [[ w.metrics_port ]] }}
{{- end }}
{{- if (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "[[ chart ]].metadata" (set $metrics "labels" (list $component $values.metrics.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "[[ package ]]"
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: "[[ w.name ]]"
  {{- $monitor := $values.metrics.serviceMonitor }}
  {{- $endpoint := dict "port" "metrics" "scheme" ($monitor.scheme | default "[[ w.metrics_scheme ]]") }}
  {{- /* Such a certificate is most often one that the pod made for itself. */}}
  {{- if eq $endpoint.scheme "https" }}{{ $_ := set $endpoint "tlsConfig" (dict "insecureSkipVerify" true) }}{{ end }}
  {{- range $field, $value := pick $monitor "interval" "tlsConfig" "relabelings" "metricRelabelings" }}
  {{- if $value }}{{ $_ := set $endpoint $field $value }}{{ end }}
  {{- end }}
  {{- include "[[ chart ]].merge" (list $endpoint ($monitor.endpoint | default dict)) }}
  endpoints:
    {{- include "[[ chart ]].yaml" (list $endpoint) | nindent 4 }}
{{- end }}
[%- endif %]
{{- end }}
