{{- define "widget-operator.manager.name" -}}
{{- include "widget-operator.name" (list . "manager") }}
{{- end }}

{{- define "widget-operator.manager.serviceAccount" -}}
{{- $account := .Values.serviceAccount | default dict }}
{{- $account.name | default (ternary (include "widget-operator.name" (list . "manager")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "widget-operator.manager.selector" -}}
{{- include "widget-operator.entries" (list (dict "app.kubernetes.io/component" "manager" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "widget-operator")) }}
{{- end }}

{{- define "widget-operator.manager.pod" -}}
{{- $values := .Values -}}
serviceAccountName: {{ include "widget-operator.text" (include "widget-operator.manager.serviceAccount" .) }}
{{- with $values.nodeSelector }}
nodeSelector:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.tolerations }}
tolerations:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.podSecurityContext }}
securityContext:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
containers:
  {{- $container := $values }}
  - name: "manager"
    image: {{ include "widget-operator.text" (include "widget-operator.image" (list $ $container.image "0.1.0")) }}
    {{- with $container.image.pullPolicy }}
    imagePullPolicy: {{ . }}
    {{- end }}
    {{- if $container.extraArgs }}
    args:
    {{- end }}
      {{- range $container.extraArgs }}
      - {{ include "widget-operator.text" . }}
      {{- end }}
    env:
      - name: WATCH_NAMESPACE
        value: {{ include "widget-operator.text" (include "widget-operator.watched" $) }}
      - name: POD_NAME
        valueFrom:
          fieldRef:
            fieldPath: metadata.name
      - name: WIDGET_GROUP
        value: example.com
      - name: WIDGET_FAULT
        value: {{ include "widget-operator.text" (include "widget-operator.plain" $.Values.fault) }}
      - name: WIDGET_IMAGE
        value: {{ include "widget-operator.text" (include "widget-operator.image" (list $ $.Values.widgetImage "1.37.0-musl")) }}
      - name: METRICS_PORT
        value: {{ include "widget-operator.text" (include "widget-operator.plain" (dig "metricsPort" 8443 $.Values.AsMap)) }}
      {{- range $container.extraEnv }}
      - name: {{ include "widget-operator.text" .name }}
        {{- if .valueFrom }}
        valueFrom:
          {{- include "widget-operator.yaml" .valueFrom | nindent 10 }}
        {{- else }}
        value: {{ include "widget-operator.text" .value }}
        {{- end }}
      {{- end }}
    {{- with include "widget-operator.resources" (list $container.resources "cpu") }}
    resources:
      {{- . | nindent 6 }}
    {{- end }}
    {{- with $container.securityContext }}
    securityContext:
      {{- include "widget-operator.yaml" . | nindent 6 }}
    {{- end }}
    command:
      - /usr/local/bin/widget-operator
    ports:
      - containerPort: {{ toJson (dig "metricsPort" 8443 $.Values.AsMap) }}
        name: metrics
    {{- with $container.extraVolumeMounts }}
    volumeMounts:
      {{- include "widget-operator.yaml" . | nindent 6 }}
    {{- end }}
{{- with $values.extraVolumes }}
volumes:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- include "widget-operator.yaml" . | nindent 2 }}
{{- end }}
{{- end }}

{{- if not (.Values.crds).only }}
{{- $values := .Values }}
{{- $pod := include "widget-operator.withPodSpec" (list (include "widget-operator.manager.pod" .) $values.podSpec) }}
{{- $name := include "widget-operator.manager.name" . }}
{{- $selector := include "widget-operator.manager.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "manager" }}
apiVersion: apps/v1
kind: Deployment
{{ include "widget-operator.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas | int64 }}
  {{- end }}
  {{- with $values.updateStrategy }}
  strategy:
    {{- include "widget-operator.yaml" . | nindent 4 }}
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
        {{- include "widget-operator.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- $checksum := dict }}
      {{- with include "widget-operator.checksum" (list . $pod) }}{{ $checksum = dict "checksum/values" . }}{{ end }}
      {{- with include "widget-operator.entries" (list $checksum $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      {{- $pod | nindent 6 }}
{{- if ($values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "widget-operator.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- /* Zero is a number here, and only null and empty text are unset. */}}
  {{- if include "widget-operator.plain" $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ include "widget-operator.json" $values.podDisruptionBudget.minAvailable }}
  {{- else if include "widget-operator.plain" $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ include "widget-operator.json" $values.podDisruptionBudget.maxUnavailable }}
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
{{ include "widget-operator.metadata" (dict "root" . "name" (include "widget-operator.name" (list . "manager")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  {{- $ports := list }}
  {{- $ports = append $ports (dict "port" (int (dig "metricsPort" 8443 $.Values.AsMap)) "protocol" "TCP") }}
  {{- if and $ports (kindIs "invalid" $values.networkPolicy.ingress) }}
  ingress:
    - ports:
        {{- toYaml (uniq $ports) | nindent 8 }}
  {{- end }}
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "widget-operator.yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "widget-operator.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- $metrics := dict "root" . "name" (include "widget-operator.name" (list . "manager-metrics")) "labels" (list $component) }}
{{- if or (($values.metrics).service).enabled (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: v1
kind: Service
{{ include "widget-operator.metadata" $metrics }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: metrics
      port: {{ (int (dig "metricsPort" 8443 $.Values.AsMap)) }}
{{- end }}
{{- if (($values.metrics).serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "widget-operator.metadata" (set $metrics "labels" (list $component $values.metrics.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "widget-operator"
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: "manager"
  {{- $monitor := $values.metrics.serviceMonitor }}
  {{- $endpoint := dict "port" "metrics" "scheme" ($monitor.scheme | default "https") }}
  {{- /* Such a certificate is most often one that the pod made for itself. */}}
  {{- if eq $endpoint.scheme "https" }}{{ $_ := set $endpoint "tlsConfig" (dict "insecureSkipVerify" true) }}{{ end }}
  {{- range $field, $value := pick $monitor "interval" "tlsConfig" "relabelings" "metricRelabelings" }}
  {{- if $value }}{{ $_ := set $endpoint $field $value }}{{ end }}
  {{- end }}
  {{- include "widget-operator.merge" (list $endpoint ($monitor.endpoint | default dict)) }}
  endpoints:
    {{- include "widget-operator.yaml" (list $endpoint) | nindent 4 }}
{{- end }}
{{- end }}
