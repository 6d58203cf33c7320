{{- define "zqstored.manager.name" -}}
{{- include "zqstored.name" (list . "manager") }}
{{- end }}

{{- define "zqstored.manager.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default (ternary (include "zqstored.name" (list . "manager")) "default" $account.create) }}
{{- end }}

{{- define "zqstored.manager.selector" -}}
{{- include "zqstored.entries" (list (dict "app.kubernetes.io/component" "manager" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "zqstored")) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := .Values }}
{{- $name := include "zqstored.manager.name" . }}
{{- $selector := include "zqstored.manager.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "manager" }}
apiVersion: apps/v1
kind: Deployment
{{ include "zqstored.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
spec:
  replicas: {{ $values.replicas | int64 }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "zqstored.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- with include "zqstored.entries" (list $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "zqstored.manager.serviceAccount" . | quote }}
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
          image: {{ include "zqstored.image" (list . $container.image) | quote }}
          {{- with $container.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- if $container.extraArgs }}
          args:
          {{- end }}
            {{- range $container.extraArgs }}
            - {{ include "zqstored.text" . }}
            {{- end }}
          env:
            - name: WATCH_NAMESPACE
              value: {{ include "zqstored.watched" . | quote }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: WIDGET_GROUP
              value: zqstored.test
            - name: WIDGET_FAULT
              value: {{ include "zqstored.text" (include "zqstored.plain" $.Values.fault) }}
            {{- range $container.extraEnv }}
            - name: {{ .name | quote }}
              {{- if .valueFrom }}
              valueFrom:
                {{- toYaml .valueFrom | nindent 16 }}
              {{- else }}
              value: {{ include "zqstored.text" .value }}
              {{- end }}
            {{- end }}
          resources:
            {{- include "zqstored.resources" $container.resources | nindent 12 }}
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
{{ include "zqstored.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- if kindIs "invalid" $values.podDisruptionBudget.minAvailable }}
  maxUnavailable: {{ toJson $values.podDisruptionBudget.maxUnavailable }}
  {{- else }}
  minAvailable: {{ toJson $values.podDisruptionBudget.minAvailable }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- if $values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "zqstored.metadata" (dict "root" . "name" (include "zqstored.name" (list . "manager")) "labels" (list $component)) }}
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
