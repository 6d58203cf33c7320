{{/* The workloads that serve webhooks, each after a space. */}}
{{- define "batch-scheduler.webhookServers" }}
{{- " admission" }}
{{- end }}

{{/* Sets $.certificate, once a render. A self-signed one is made at install, and read back at each upgrade. */}}
{{- define "batch-scheduler.resolveCertificate" }}
{{- if not (hasKey . "certificate") }}
{{- $name := include "batch-scheduler.name" (list . "webhook-tls") }}
{{- $hosts := list }}
{{- range include "batch-scheduler.webhookServers" . | splitList " " | compact }}
{{- $hosts = append $hosts (printf "%s.%s.svc" (include "batch-scheduler.name" (list $ (print . "-webhook"))) $.Release.Namespace) }}
{{- end }}
{{- $certificate := dict "name" $name "hosts" $hosts }}
{{- if ne (toString (.Values.webhooks).certificates) "certManager" }}
{{- $live := lookup "v1" "Secret" .Release.Namespace $name }}
{{- if eq (dig "metadata" "annotations" "dunnage.dev/hosts" "" $live) (join "," $hosts) }}
{{- $_ := set $certificate "data" $live.data }}
{{- else }}
{{- $authority := genCA (print $name "-ca") 3650 }}
{{- $leaf := genSignedCert $name nil $hosts 3650 $authority }}
{{- $_ := set $certificate "data" (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key)) }}
{{- end }}
{{- end }}
{{- $_ := set . "certificate" $certificate }}
{{- end }}
{{- end }}

{{- define "batch-scheduler.caInjection" -}}
{{- if eq (toString (.Values.webhooks).certificates) "certManager" -}}
cert-manager.io/inject-ca-from: {{ printf "%s/%s" .Release.Namespace (include "batch-scheduler.name" (list . "webhook-tls")) | quote }}
{{- end }}
{{- end }}

{{/* (list $ WORKLOAD PORT PATH): how the API server reaches a webhook. */}}
{{- define "batch-scheduler.webhookClient" -}}
{{- $root := first . }}
{{- include "batch-scheduler.resolveCertificate" $root -}}
service:
  name: {{ include "batch-scheduler.name" (list $root (print (index . 1) "-webhook")) | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  port: {{ index . 2 }}
  path: {{ include "batch-scheduler.text" (index . 3) }}
{{- with $root.certificate.data }}
caBundle: {{ index . "ca.crt" }}
{{- end }}
{{- end }}

{{- if and (not (.Values.crds).only) (include "batch-scheduler.webhookServers" .) }}
{{- include "batch-scheduler.resolveCertificate" . }}
{{- if .certificate.data }}
apiVersion: v1
kind: Secret
{{ include "batch-scheduler.metadata" (dict "root" . "name" .certificate.name "annotations" (list (dict "dunnage.dev/hosts" (join "," .certificate.hosts)))) }}
type: kubernetes.io/tls
data:
  {{- toYaml .certificate.data | nindent 2 }}
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "batch-scheduler.metadata" (dict "root" . "name" .certificate.name) }}
spec:
  secretName: {{ .certificate.name | quote }}
  dnsNames: {{ toJson .certificate.hosts }}
  issuerRef: {{ include "batch-scheduler.json" ((.Values.webhooks).issuerRef | default (dict "kind" "Issuer" "name" .certificate.name)) }}
{{- if not (.Values.webhooks).issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "batch-scheduler.metadata" (dict "root" . "name" .certificate.name) }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "batch-scheduler.metadata" (dict "root" . "name" (include "batch-scheduler.name" (list . "admission-webhook"))) }}
spec:
  selector:
    {{- include "batch-scheduler.admission.selector" . | nindent 4 }}
  {{- $ports := list }}
  {{- $ports = append $ports 9443 }}
  ports:
    {{- range uniq $ports }}
    - name: https-{{ . }}
      port: {{ . }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "batch-scheduler.metadata" (dict "root" . "name" (include "batch-scheduler.clustername" .) "namespace" "" "annotations" (list (include "batch-scheduler.caInjection" . | fromYaml))) }}
webhooks:
  - name: route.batch.example.com
    clientConfig:
      {{- include "batch-scheduler.webhookClient" (list . "admission" 9443 "/mutate") | nindent 6 }}
    {{- $selector := dict }}
    {{- with include "batch-scheduler.watched" . }}
    {{- $watched := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (splitList "," .) }}
    {{- $_ := set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $watched) }}
    {{- end }}
    {{- with $selector }}
    namespaceSelector:
      {{- include "batch-scheduler.yaml" . | nindent 6 }}
    {{- end }}
    admissionReviewVersions:
      - v1
    sideEffects: None
    objectSelector:
      matchExpressions:
        - key: batch.example.com/queue
          operator: Exists
    rules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - pods
    {{- with include "batch-scheduler.webhookSettings" (list $ "route.batch.example.com" "" 0) }}
    {{- trim . | nindent 4 }}
    {{- end }}
{{- end }}
