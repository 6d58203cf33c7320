{{- define "ml-platform.workspaces.name" -}}
{{- include "ml-platform.name" (list . "workspaces") }}
{{- end }}

{{- define "ml-platform.workspaces.serviceAccount" -}}
{{- $account := .Values.serviceAccount | default dict }}
{{- $account.name | default (ternary (include "ml-platform.name" (list . "workspaces")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "ml-platform.workspaces.selector" -}}
{{- include "ml-platform.entries" (list (dict "app.kubernetes.io/component" "workspaces" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "ml-platform")) }}
{{- end }}

{{- define "ml-platform.workspaces.pod" -}}
{{- $values := .Values -}}
serviceAccountName: {{ include "ml-platform.text" (include "ml-platform.workspaces.serviceAccount" .) }}
{{- with $values.nodeSelector }}
nodeSelector:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.tolerations }}
tolerations:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.podSecurityContext }}
securityContext:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
containers:
  {{- $container := $values }}
  - name: "manager"
    image: {{ include "ml-platform.text" (include "ml-platform.image" (list $ $container.image "1.0.0")) }}
    {{- with $container.image.pullPolicy }}
    imagePullPolicy: {{ . }}
    {{- end }}
    args:
      - {{ include "ml-platform.text" (print "--log=" (include "ml-platform.plain" $.Values.logLevel)) }}
      {{- range $container.extraArgs }}
      - {{ include "ml-platform.text" . }}
      {{- end }}
    env:
      - name: WATCH_NAMESPACE
        value: {{ include "ml-platform.text" (include "ml-platform.watched" $) }}
      {{- range $container.extraEnv }}
      - name: {{ include "ml-platform.text" .name }}
        {{- if .valueFrom }}
        valueFrom:
          {{- include "ml-platform.yaml" .valueFrom | nindent 10 }}
        {{- else }}
        value: {{ include "ml-platform.text" .value }}
        {{- end }}
      {{- end }}
    {{- with include "ml-platform.resources" (list $container.resources) }}
    resources:
      {{- . | nindent 6 }}
    {{- end }}
    {{- with $container.securityContext }}
    securityContext:
      {{- include "ml-platform.yaml" . | nindent 6 }}
    {{- end }}
    {{- with $container.extraVolumeMounts }}
    volumeMounts:
      {{- include "ml-platform.yaml" . | nindent 6 }}
    {{- end }}
{{- with $values.extraVolumes }}
volumes:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- include "ml-platform.yaml" . | nindent 2 }}
{{- end }}
{{- end }}

{{- if not (.Values.crds).only }}
{{- $values := .Values }}
{{- $pod := include "ml-platform.withPodSpec" (list (include "ml-platform.workspaces.pod" .) $values.podSpec) }}
{{- $name := include "ml-platform.workspaces.name" . }}
{{- $selector := include "ml-platform.workspaces.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "workspaces" }}
apiVersion: apps/v1
kind: Deployment
{{ include "ml-platform.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas | int64 }}
  {{- end }}
  {{- with $values.updateStrategy }}
  strategy:
    {{- include "ml-platform.yaml" . | nindent 4 }}
    {{- /* Server-side apply can then remove it, as a later change to Recreate needs. */}}
    {{- if and (eq (toString .type) "RollingUpdate") (not (hasKey . "rollingUpdate")) }}
    rollingUpdate: {}
    {{- end }}
  {{- else }}
  strategy:
    rollingUpdate: {}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ml-platform.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- $checksum := dict }}
      {{- with include "ml-platform.checksum" (list . $pod) }}{{ $checksum = dict "checksum/values" . }}{{ end }}
      {{- with include "ml-platform.entries" (list $checksum $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      {{- $pod | nindent 6 }}
{{- if ($values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "ml-platform.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- /* Zero is a number here, and only null and empty text are unset. */}}
  {{- if include "ml-platform.plain" $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ include "ml-platform.json" $values.podDisruptionBudget.minAvailable }}
  {{- else if include "ml-platform.plain" $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ include "ml-platform.json" $values.podDisruptionBudget.maxUnavailable }}
  {{- else }}
  {{- fail "podDisruptionBudget needs minAvailable or maxUnavailable: with neither, no pod could be evicted." }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- if ($values.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "ml-platform.metadata" (dict "root" . "name" (include "ml-platform.name" (list . "workspaces")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "ml-platform.yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "ml-platform.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- $metrics := dict "root" . "name" (include "ml-platform.name" (list . "workspaces-metrics")) "labels" (list $component) }}
{{- if or (($values.metrics).service).enabled (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: v1
kind: Service
{{ include "ml-platform.metadata" $metrics }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: metrics
      port: {{ 8080 }}
{{- end }}
{{- if (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "ml-platform.metadata" (set $metrics "labels" (list $component $values.metrics.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "ml-platform"
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: "workspaces"
  {{- $monitor := $values.metrics.serviceMonitor }}
  {{- $endpoint := dict "port" "metrics" "scheme" ($monitor.scheme | default "http") }}
  {{- /* Such a certificate is most often one that the pod made for itself. */}}
  {{- if eq $endpoint.scheme "https" }}{{ $_ := set $endpoint "tlsConfig" (dict "insecureSkipVerify" true) }}{{ end }}
  {{- range $field, $value := pick $monitor "interval" "tlsConfig" "relabelings" "metricRelabelings" }}
  {{- if $value }}{{ $_ := set $endpoint $field $value }}{{ end }}
  {{- end }}
  {{- include "ml-platform.merge" (list $endpoint ($monitor.endpoint | default dict)) }}
  endpoints:
    {{- include "ml-platform.yaml" (list $endpoint) | nindent 4 }}
{{- end }}
{{- end }}
