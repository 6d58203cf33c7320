{{- define "ml-platform.training.name" -}}
{{- include "ml-platform.name" (list . "training") }}
{{- end }}

{{- define "ml-platform.training.serviceAccount" -}}
{{- $account := (index .Values.workloads "training").serviceAccount | default dict }}
{{- $account.name | default (ternary (include "ml-platform.name" (list . "training")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "ml-platform.training.selector" -}}
{{- include "ml-platform.entries" (list (dict "app.kubernetes.io/component" "training" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "ml-platform")) }}
{{- end }}

{{- define "ml-platform.training.pod" -}}
{{- $values := (index .Values.workloads "training") -}}
serviceAccountName: {{ include "ml-platform.text" (include "ml-platform.training.serviceAccount" .) }}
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

{{- if and (not (.Values.crds).only) (dig "training" "enabled" true $.Values.AsMap) }}
{{- $values := get (.Values.workloads | default dict) "training" | required (include "ml-platform.lacksValues" "training") }}
{{- $pod := include "ml-platform.withPodSpec" (list (include "ml-platform.training.pod" .) $values.podSpec) }}
{{- $name := include "ml-platform.training.name" . }}
{{- $selector := include "ml-platform.training.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "training" }}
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
{{ include "ml-platform.metadata" (dict "root" . "name" (include "ml-platform.name" (list . "training")) "labels" (list $component)) }}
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
{{- end }}
