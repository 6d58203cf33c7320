{{- define "[[ chart ]].[[ w.name ]].name" -}}
{{- [[ w.object_name ]] }}
{{- end }}

{{- define "[[ chart ]].[[ w.name ]].serviceAccount" -}}
[%- if w.given_account %]
{{- [[ w.given_account ]] }}
[%- else %]
{{- $account := [[ w.values ]].serviceAccount }}
{{- $account.name | default (ternary (include "[[ chart ]].name" (list . "[[ w.name ]]")) "default" $account.create) }}
[%- endif %]
{{- end }}

{{- define "[[ chart ]].[[ w.name ]].selector" -}}
{{- include "[[ chart ]].entries" (list [[ w.selector ]]) }}
{{- end }}

{{- if not .Values.crds.only }}
{{- $values := [[ w.values ]] }}
{{- $name := include "[[ chart ]].[[ w.name ]].name" . }}
{{- $selector := include "[[ chart ]].[[ w.name ]].selector" . }}
{{- $component := dict "app.kubernetes.io/component" "[[ w.name ]]" }}
apiVersion: apps/v1
kind: [[ w.kind ]]
{{ include "[[ chart ]].metadata" (dict "root" . "name" $name "labels" (list $component [[ w.labels ]]$values.labels) "annotations" (list [[ w.annotations ]]$values.annotations)) }}
spec:
[%- if w.kind != "DaemonSet" %]
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas | int64 }}
  {{- end }}
[%- endif %]
[%- if w.headless %]
  serviceName: {{ include "[[ chart ]].name" (list . "[[ w.name ]]") | quote }}
[%- endif %]
[%- if w.spec %]
[[ w.spec ]]
[%- endif %]
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "[[ chart ]].entries" (list .Values.commonLabels [[ w.pod_labels ]]$values.podLabels (fromYaml $selector)) | nindent 8 }}
[%- if w.config_checksum %]
      {{- /* A change to these values changes configuration that the pods read only when they start. */}}
      {{- $checksum := dict "checksum/values" (pick .Values [[ w.config_checksum ]] | toJson | sha256sum) }}
[%- endif %]
      {{- with include "[[ chart ]].entries" (list [% if w.config_checksum %]$checksum [% endif %][[ w.pod_annotations ]]$values.podAnnotations) }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "[[ chart ]].[[ w.name ]].serviceAccount" . | quote }}
[%- for setting in w.pod_settings %]
      {{- with $values.[[ setting.value ]] }}
      [[ setting.field ]]:
        {{- toYaml . | nindent 8 }}
      {{- end }}
[%- endfor %]
[%- if w.own_pull_secrets %]
      imagePullSecrets:
[[ w.own_pull_secrets ]]
[%- else %]
      {{- if .Values.imagePullSecrets }}
      imagePullSecrets:
      {{- end }}
[%- endif %]
        {{- range .Values.imagePullSecrets }}
        - name: {{ .name | quote }}
        {{- end }}
[%- for list in w.container_lists %]
      [[ list.field ]]:
[%- for c in list.containers %]
        {{- $container := [[ c.values ]] }}
        - name: [[ c.name ]]
          image: {{ include "[[ chart ]].image" (list . $container.image) | quote }}
          {{- with $container.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
[%- if c.args %]
          args:
[[ c.args ]]
[%- else %]
          {{- if $container.extraArgs }}
          args:
          {{- end }}
[%- endif %]
            {{- range $container.extraArgs }}
            - {{ include "[[ chart ]].text" . }}
            {{- end }}
[%- if c.env %]
          env:
[[ c.env ]]
[%- else %]
          {{- if $container.extraEnv }}
          env:
          {{- end }}
[%- endif %]
            {{- range $container.extraEnv }}
            - name: {{ .name | quote }}
              {{- if .valueFrom }}
              valueFrom:
                {{- toYaml .valueFrom | nindent 16 }}
              {{- else }}
              value: {{ include "[[ chart ]].text" .value }}
              {{- end }}
            {{- end }}
          {{- with include "[[ chart ]].resources" $container.resources }}
          resources:
            {{- . | nindent 12 }}
          {{- end }}
          {{- with $container.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
[%- if c.rest %]
[[ c.rest ]]
[%- endif %]
[%- endfor %]
[%- endfor %]
[%- if w.pod %]
[[ w.pod ]]
[%- endif %]
[%- if w.headless %]
---
apiVersion: v1
kind: Service
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]")) "labels" (list $component)) }}
spec:
  clusterIP: None
  selector:
    {{- $selector | nindent 4 }}
[%- endif %]
[%- if w.kind != "DaemonSet" %]
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "[[ chart ]].metadata" (dict "root" . "name" $name "labels" (list $component)) }}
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
[%- endif %]
{{- if $values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]")) "labels" (list $component)) }}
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
[%- if w.metrics_port %]
{{- $metrics := dict "root" . "name" (include "[[ chart ]].name" (list . "[[ w.name ]]-metrics")) "labels" (list $component) }}
{{- if or $values.metrics.service.enabled $values.metrics.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
{{ include "[[ chart ]].metadata" $metrics }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: metrics
      port: [[ w.metrics_port ]]
{{- end }}
{{- if $values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "[[ chart ]].metadata" (set $metrics "labels" (list $component $values.metrics.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "[[ package ]]"
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: "[[ w.name ]]"
  endpoints:
    - port: metrics
      {{- with $values.metrics.serviceMonitor.interval }}
      interval: {{ . | quote }}
      {{- end }}
{{- end }}
[%- endif %]
{{- end }}
