{{- define "batch-scheduler.scheduler.name" -}}
{{- include "batch-scheduler.name" (list . "scheduler") }}
{{- end }}

{{- define "batch-scheduler.scheduler.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "batch-scheduler.name" (list . "scheduler")) "default" $account.create) }}
{{- end }}

{{- define "batch-scheduler.scheduler.selector" -}}
{{- include "batch-scheduler.entries" (list (dict "app.kubernetes.io/component" "scheduler" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "batch-scheduler")) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := .Values }}
{{- $name := include "batch-scheduler.scheduler.name" . }}
{{- $selector := include "batch-scheduler.scheduler.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "scheduler" }}
apiVersion: apps/v1
kind: Deployment
{{ include "batch-scheduler.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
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
        {{- include "batch-scheduler.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- /* A change to these values changes configuration that the pods read only when they start. */}}
      {{- $checksum := dict "checksum/values" (pick .Values "queues" | toJson | sha256sum) }}
      {{- with include "batch-scheduler.entries" (list $checksum $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "batch-scheduler.scheduler.serviceAccount" . | quote }}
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
        - name: "scheduler"
          image: {{ include "batch-scheduler.image" (list . $container.image) | quote }}
          {{- with $container.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- if $container.extraArgs }}
          args:
          {{- end }}
            {{- range $container.extraArgs }}
            - {{ include "batch-scheduler.text" . }}
            {{- end }}
          {{- if $container.extraEnv }}
          env:
          {{- end }}
            {{- range $container.extraEnv }}
            - name: {{ .name | quote }}
              {{- if .valueFrom }}
              valueFrom:
                {{- toYaml .valueFrom | nindent 16 }}
              {{- else }}
              value: {{ include "batch-scheduler.text" .value }}
              {{- end }}
            {{- end }}
          {{- with include "batch-scheduler.resources" $container.resources }}
          resources:
            {{- . | nindent 12 }}
          {{- end }}
          {{- with $container.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - name: queues
              mountPath: /etc/queues
      volumes:
        - name: queues
          configMap:
            name: {{ include "batch-scheduler.text" (print (include "batch-scheduler.fullname" $) "-queues") }}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "batch-scheduler.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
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
{{ include "batch-scheduler.metadata" (dict "root" . "name" (include "batch-scheduler.name" (list . "scheduler")) "labels" (list $component)) }}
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
{{- end }}
