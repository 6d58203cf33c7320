{{- define "descheduler.operator.name" -}}
{{- include "descheduler.name" (list . "operator") }}
{{- end }}

{{- define "descheduler.operator.serviceAccount" -}}
{{- $account := .Values.serviceAccount | default dict }}
{{- $account.name | default (ternary (include "descheduler.name" (list . "operator")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "descheduler.operator.selector" -}}
{{- include "descheduler.entries" (list (dict "app.kubernetes.io/component" "operator" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "descheduler")) }}
{{- end }}

{{- define "descheduler.operator.pod" -}}
{{- $values := .Values -}}
serviceAccountName: {{ include "descheduler.text" (include "descheduler.operator.serviceAccount" .) }}
{{- with $values.nodeSelector }}
nodeSelector:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.tolerations }}
tolerations:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.podSecurityContext }}
securityContext:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
containers:
  {{- $container := $values }}
  - name: "operator"
    image: {{ include "descheduler.text" (include "descheduler.image" (list $ $container.image "1.0.0")) }}
    {{- with $container.image.pullPolicy }}
    imagePullPolicy: {{ . }}
    {{- end }}
    {{- if $container.extraArgs }}
    args:
    {{- end }}
      {{- range $container.extraArgs }}
      - {{ include "descheduler.text" . }}
      {{- end }}
    env:
      - name: DESCHEDULER_IMAGE
        value: {{ include "descheduler.text" (include "descheduler.image" (list $ $.Values.deschedulerImage "1.0.0")) }}
      {{- range $container.extraEnv }}
      - name: {{ include "descheduler.text" .name }}
        {{- if .valueFrom }}
        valueFrom:
          {{- include "descheduler.yaml" .valueFrom | nindent 10 }}
        {{- else }}
        value: {{ include "descheduler.text" .value }}
        {{- end }}
      {{- end }}
    {{- with include "descheduler.resources" (list $container.resources) }}
    resources:
      {{- . | nindent 6 }}
    {{- end }}
    {{- with $container.securityContext }}
    securityContext:
      {{- include "descheduler.yaml" . | nindent 6 }}
    {{- end }}
    {{- with $container.extraVolumeMounts }}
    volumeMounts:
      {{- include "descheduler.yaml" . | nindent 6 }}
    {{- end }}
{{- with $values.extraVolumes }}
volumes:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- include "descheduler.yaml" . | nindent 2 }}
{{- end }}
{{- end }}

{{- if not (.Values.crds).only }}
{{- $values := .Values }}
{{- $pod := include "descheduler.withPodSpec" (list (include "descheduler.operator.pod" .) $values.podSpec) }}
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
  {{- with $values.updateStrategy }}
  strategy:
    {{- include "descheduler.yaml" . | nindent 4 }}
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
        {{- include "descheduler.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- $checksum := dict }}
      {{- with include "descheduler.checksum" (list . $pod) }}{{ $checksum = dict "checksum/values" . }}{{ end }}
      {{- with include "descheduler.entries" (list $checksum $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      {{- $pod | nindent 6 }}
{{- if ($values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "descheduler.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- /* Zero is a number here, and only null and empty text are unset. */}}
  {{- if include "descheduler.plain" $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ include "descheduler.json" $values.podDisruptionBudget.minAvailable }}
  {{- else if include "descheduler.plain" $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ include "descheduler.json" $values.podDisruptionBudget.maxUnavailable }}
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
{{ include "descheduler.metadata" (dict "root" . "name" (include "descheduler.name" (list . "operator")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "descheduler.yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "descheduler.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
