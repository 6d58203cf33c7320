{{- define "ml-platform.workspaces.name" -}}
{{- include "ml-platform.name" (list . "workspaces") }}
{{- end }}

{{- define "ml-platform.workspaces.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "ml-platform.name" (list . "workspaces")) "default" $account.create) }}
{{- end }}

{{- define "ml-platform.workspaces.selector" -}}
{{- include "ml-platform.entries" (list (dict "app.kubernetes.io/component" "workspaces" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "ml-platform")) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := .Values }}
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
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ml-platform.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- with include "ml-platform.entries" (list $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "ml-platform.workspaces.serviceAccount" . | quote }}
      {{- with $values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.priorityClassName }}
      priorityClassName:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets:
      {{- end }}
        {{- range .Values.imagePullSecrets }}
        - name: {{ .name | quote }}
        {{- end }}
      containers:
        {{- $container := $values }}
        - name: "manager"
          image: {{ include "ml-platform.image" (list . $container.image) | quote }}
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
              value: {{ include "ml-platform.watched" . | quote }}
            {{- range $container.extraEnv }}
            - name: {{ .name | quote }}
              {{- if .valueFrom }}
              valueFrom:
                {{- toYaml .valueFrom | nindent 16 }}
              {{- else }}
              value: {{ include "ml-platform.text" .value }}
              {{- end }}
            {{- end }}
          {{- with include "ml-platform.resources" $container.resources }}
          resources:
            {{- . | nindent 12 }}
          {{- end }}
          {{- with $container.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "ml-platform.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- if not (kindIs "invalid" $values.podDisruptionBudget.minAvailable) }}
  minAvailable: {{ toJson $values.podDisruptionBudget.minAvailable }}
  {{- else if not (kindIs "invalid" $values.podDisruptionBudget.maxUnavailable) }}
  maxUnavailable: {{ toJson $values.podDisruptionBudget.maxUnavailable }}
  {{- else }}
  {{- fail "podDisruptionBudget needs minAvailable or maxUnavailable: with neither, no pod could be evicted." }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- if $values.networkPolicy.enabled }}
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
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- $metrics := dict "root" . "name" (include "ml-platform.name" (list . "workspaces-metrics")) "labels" (list $component) }}
{{- if or $values.metrics.service.enabled $values.metrics.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
{{ include "ml-platform.metadata" $metrics }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
{{- end }}
{{- if $values.metrics.serviceMonitor.enabled }}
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
  endpoints:
    - port: metrics
      {{- with $values.metrics.serviceMonitor.interval }}
      interval: {{ . | quote }}
      {{- end }}
{{- end }}
{{- end }}
