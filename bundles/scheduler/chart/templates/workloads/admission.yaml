{{- define "batch-scheduler.admission.name" -}}
{{- include "batch-scheduler.name" (list . "admission") }}
{{- end }}

{{- define "batch-scheduler.admission.serviceAccount" -}}
{{- $account := (index .Values.workloads "admission").serviceAccount | default dict }}
{{- $account.name | default (ternary (include "batch-scheduler.name" (list . "admission")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "batch-scheduler.admission.selector" -}}
{{- include "batch-scheduler.entries" (list (dict "app.kubernetes.io/component" "admission" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "batch-scheduler")) }}
{{- end }}

{{- define "batch-scheduler.admission.pod" -}}
{{- $values := (index .Values.workloads "admission") -}}
serviceAccountName: {{ include "batch-scheduler.text" (include "batch-scheduler.admission.serviceAccount" .) }}
{{- with $values.nodeSelector }}
nodeSelector:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.tolerations }}
tolerations:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- with $values.podSecurityContext }}
securityContext:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
containers:
  {{- $container := $values }}
  - name: "admission"
    image: {{ include "batch-scheduler.text" (include "batch-scheduler.image" (list $ $container.image "1.0.0")) }}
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
      - name: {{ include "batch-scheduler.text" .name }}
        {{- if .valueFrom }}
        valueFrom:
          {{- include "batch-scheduler.yaml" .valueFrom | nindent 10 }}
        {{- else }}
        value: {{ include "batch-scheduler.text" .value }}
        {{- end }}
      {{- end }}
    {{- with include "batch-scheduler.resources" (list $container.resources) }}
    resources:
      {{- . | nindent 6 }}
    {{- end }}
    {{- with $container.securityContext }}
    securityContext:
      {{- include "batch-scheduler.yaml" . | nindent 6 }}
    {{- end }}
    volumeMounts:
      - name: webhook-certificate
        mountPath: /tmp/k8s-webhook-server/serving-certs
        readOnly: true
      {{- with $container.extraVolumeMounts }}
      {{- include "batch-scheduler.yaml" . | nindent 6 }}
      {{- end }}
volumes:
  - name: webhook-certificate
    secret:
      secretName: {{ include "batch-scheduler.text" (include "batch-scheduler.name" (list $ "webhook-tls")) }}
  {{- with $values.extraVolumes }}
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
  {{- end }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- include "batch-scheduler.yaml" . | nindent 2 }}
{{- end }}
{{- end }}

{{- if not (.Values.crds).only }}
{{- $values := get (.Values.workloads | default dict) "admission" | required (include "batch-scheduler.lacksValues" "admission") }}
{{- $pod := include "batch-scheduler.withPodSpec" (list (include "batch-scheduler.admission.pod" .) $values.podSpec) }}
{{- $name := include "batch-scheduler.admission.name" . }}
{{- $selector := include "batch-scheduler.admission.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "admission" }}
apiVersion: apps/v1
kind: Deployment
{{ include "batch-scheduler.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas | int64 }}
  {{- end }}
  {{- with $values.updateStrategy }}
  strategy:
    {{- include "batch-scheduler.yaml" . | nindent 4 }}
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
        {{- include "batch-scheduler.entries" (list .Values.commonLabels $values.podLabels (fromYaml $selector)) | nindent 8 }}
      {{- $checksum := dict }}
      {{- with include "batch-scheduler.checksum" (list . $pod) }}{{ $checksum = dict "checksum/values" . }}{{ end }}
      {{- with include "batch-scheduler.entries" (list $checksum $values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      {{- $pod | nindent 6 }}
{{- if ($values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "batch-scheduler.metadata" (dict "root" . "name" $name "labels" (list $component)) }}
spec:
  {{- /* Zero is a number here, and only null and empty text are unset. */}}
  {{- if include "batch-scheduler.plain" $values.podDisruptionBudget.minAvailable }}
  minAvailable: {{ include "batch-scheduler.json" $values.podDisruptionBudget.minAvailable }}
  {{- else if include "batch-scheduler.plain" $values.podDisruptionBudget.maxUnavailable }}
  maxUnavailable: {{ include "batch-scheduler.json" $values.podDisruptionBudget.maxUnavailable }}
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
{{ include "batch-scheduler.metadata" (dict "root" . "name" (include "batch-scheduler.name" (list . "admission")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "batch-scheduler.yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "batch-scheduler.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
