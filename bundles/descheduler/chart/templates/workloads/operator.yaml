{{- define "descheduler.operator.name" -}}
{{- include "descheduler.name" (list . "operator") }}
{{- end }}

{{- define "descheduler.operator.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "descheduler.name" (list . "operator")) "default" $account.create) }}
{{- end }}

{{- define "descheduler.operator.selector" -}}
{{- include "descheduler.entries" (list (dict "app.kubernetes.io/component" "operator" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "descheduler")) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := .Values }}
{{- $name := include "descheduler.operator.name" . }}
{{- $selector := include "descheduler.operator.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "operator" }}
apiVersion: apps/v1
kind: Deployment
{{ include "descheduler.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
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
        {{- include "descheduler.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- with include "descheduler.entries" (list $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "descheduler.operator.serviceAccount" . | quote }}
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
        - name: "operator"
          image: {{ include "descheduler.image" (list . $container.image) | quote }}
          {{- with $container.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- if $container.extraArgs }}
          args:
          {{- end }}
            {{- range $container.extraArgs }}
            - {{ include "descheduler.text" . }}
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
              value: {{ include "descheduler.text" .value }}
              {{- end }}
            {{- end }}
          {{- with include "descheduler.resources" $container.resources }}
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
{{ include "descheduler.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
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
{{ include "descheduler.metadata" (dict "root" . "name" (include "descheduler.name" (list . "operator")) "labels" (list $component)) }}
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
