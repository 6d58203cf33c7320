{{- define "widget-operator.agent.name" -}}
{{- include "widget-operator.name" (list . "agent") }}
{{- end }}

{{- define "widget-operator.agent.serviceAccount" -}}
{{- $account := (index .Values.workloads "agent").serviceAccount | default dict }}
{{- $account.name | default (ternary (include "widget-operator.name" (list . "agent")) "default" (not (empty $account.create))) }}
{{- end }}

{{- define "widget-operator.agent.selector" -}}
{{- include "widget-operator.entries" (list (dict "app.kubernetes.io/component" "agent" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/name" "widget-operator")) }}
{{- end }}

{{- define "widget-operator.agent.pod" -}}
{{- $values := (index .Values.workloads "agent") -}}
serviceAccountName: {{ include "widget-operator.text" (include "widget-operator.agent.serviceAccount" .) }}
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
  - name: "agent"
    image: {{ include "widget-operator.text" (include "widget-operator.operatorImage" $) }}
    {{- with $.Values.image.pullPolicy }}
    imagePullPolicy: {{ . }}
    {{- end }}
    {{- if $container.extraArgs }}
    args:
    {{- end }}
      {{- range $container.extraArgs }}
      - {{ include "widget-operator.text" . }}
      {{- end }}
    env:
      - name: NODE_NAME
        valueFrom:
          fieldRef:
            fieldPath: spec.nodeName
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
      - agent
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

{{- if and (not (.Values.crds).only) ($.Values.agent).enabled }}
{{- $values := get (.Values.workloads | default dict) "agent" | required (include "widget-operator.lacksValues" "agent") }}
{{- $pod := include "widget-operator.withPodSpec" (list (include "widget-operator.agent.pod" .) $values.podSpec) }}
{{- $name := include "widget-operator.agent.name" . }}
{{- $selector := include "widget-operator.agent.selector" . }}
{{- $component := dict "app.kubernetes.io/component" "agent" }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "widget-operator.metadata" (dict "root" . "name" $name "labels" (list $component $values.labels) "annotations" (list $values.annotations)) }}
spec:
  {{- with $values.updateStrategy }}
  updateStrategy:
    {{- include "widget-operator.yaml" . | nindent 4 }}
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
{{- if ($values.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "widget-operator.metadata" (dict "root" . "name" (include "widget-operator.name" (list . "agent")) "labels" (list $component)) }}
spec:
  podSelector:
    matchLabels:
      {{- $selector | nindent 6 }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with $values.networkPolicy.ingress }}
  ingress:
    {{- include "widget-operator.yaml" . | nindent 4 }}
  {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress:
    {{- include "widget-operator.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
