{{- define "widget-operator.manager.name" -}}
{{- include "widget-operator.name" (list . "manager") }}
{{- end }}

{{- define "widget-operator.manager.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "widget-operator.name" (list . "manager")) "default" $account.create) }}
{{- end }}

{{- define "widget-operator.manager.selector" -}}
{{- include "widget-operator.entries" (list (dict "app.kubernetes.io/component" "manager" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "widget-operator")) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := .Values }}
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
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "widget-operator.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- with include "widget-operator.entries" (list $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "widget-operator.manager.serviceAccount" . | quote }}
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
          image: {{ include "widget-operator.image" (list . $container.image) | quote }}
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
              value: {{ include "widget-operator.watched" . | quote }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: WIDGET_GROUP
              value: example.com
            - name: WIDGET_FAULT
              value: {{ include "widget-operator.text" (include "widget-operator.plain" $.Values.fault) }}
            {{- range $container.extraEnv }}
            - name: {{ .name | quote }}
              {{- if .valueFrom }}
              valueFrom:
                {{- toYaml .valueFrom | nindent 16 }}
              {{- else }}
              value: {{ include "widget-operator.text" .value }}
              {{- end }}
            {{- end }}
          {{- with include "widget-operator.resources" $container.resources }}
          resources:
            {{- . | nindent 12 }}
          {{- end }}
          {{- with $container.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          command:
            - /usr/local/bin/widget-operator
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "widget-operator.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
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
{{ include "widget-operator.metadata" (dict "root" . "name" (include "widget-operator.name" (list . "manager")) "labels" (list $component)) }}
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
