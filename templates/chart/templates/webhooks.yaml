{{/* The workloads that serve webhooks, each after a space. */}}
{{- define "[[ chart ]].webhookServers" }}
[%- for service in webhook_services %]
{{- [% if service.when %]if [[ service.when ]] }} [[ service.workload ]]{{ end[% else %]" [[ service.workload ]]"[% endif %] }}
[%- endfor %]
{{- end }}

{{/* Sets $.certificate, once a render. A self-signed one is made at install, and read back at each upgrade. */}}
{{- define "[[ chart ]].resolveCertificate" }}
{{- if not (hasKey . "certificate") }}
{{- $name := include "[[ chart ]].name" (list . "webhook-tls") }}
{{- $hosts := list }}
{{- range include "[[ chart ]].webhookServers" . | splitList " " | compact }}
{{- $hosts = append $hosts (printf "%s.%s.svc" (include "[[ chart ]].name" (list $ (print . "-webhook"))) $.Release.Namespace) }}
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

{{- define "[[ chart ]].caInjection" -}}
{{- if eq (toString (.Values.webhooks).certificates) "certManager" -}}
cert-manager.io/inject-ca-from: {{ printf "%s/%s" .Release.Namespace (include "[[ chart ]].name" (list . "webhook-tls")) | quote }}
{{- end }}
{{- end }}

{{/* (list $ WORKLOAD PORT PATH): how the API server reaches a webhook. */}}
{{- define "[[ chart ]].webhookClient" -}}
{{- $root := first . }}
{{- include "[[ chart ]].resolveCertificate" $root -}}
service:
  name: {{ include "[[ chart ]].name" (list $root (print (index . 1) "-webhook")) | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  port: {{ index . 2 }}
  path: {{ include "[[ chart ]].text" (index . 3) }}
{{- with $root.certificate.data }}
caBundle: {{ index . "ca.crt" }}
{{- end }}
{{- end }}

[% for configuration in webhook_configurations -%]
[% for webhook in configuration.webhooks -%]
[% if webhook.namespace_selector -%]
{{- define "[[ chart ]].[[ configuration.kind ]].[[ webhook.name ]].namespaces" }}
[[ webhook.namespace_selector ]]
{{- end }}

[% endif -%]
[% endfor -%]
[% endfor -%]
{{- if and (not (.Values.crds).only) (include "[[ chart ]].webhookServers" .) }}
{{- include "[[ chart ]].resolveCertificate" . }}
{{- if .certificate.data }}
apiVersion: v1
kind: Secret
{{ include "[[ chart ]].metadata" (dict "root" . "name" .certificate.name "annotations" (list (dict "dunnage.dev/hosts" (join "," .certificate.hosts)))) }}
type: kubernetes.io/tls
data:
  {{- toYaml .certificate.data | nindent 2 }}
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "[[ chart ]].metadata" (dict "root" . "name" .certificate.name) }}
spec:
  secretName: {{ .certificate.name | quote }}
  dnsNames: {{ toJson .certificate.hosts }}
  issuerRef: {{ include "[[ chart ]].json" ((.Values.webhooks).issuerRef | default (dict "kind" "Issuer" "name" .certificate.name)) }}
{{- if not (.Values.webhooks).issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "[[ chart ]].metadata" (dict "root" . "name" .certificate.name) }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
[%- for service in webhook_services %]
[%- if service.when %]
{{- if [[ service.when ]] }}
[%- endif %]
---
apiVersion: v1
kind: Service
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "[[ service.workload ]]-webhook"))) }}
spec:
  selector:
    {{- include "[[ chart ]].[[ service.workload ]].selector" . | nindent 4 }}
  {{- $ports := list }}
[%- for port in service.ports %]
  [% if port.when %]{{- if [[ port.when ]] }}{{[% else %]{{-[% endif %] $ports = append $ports [[ port.number ]] }}[% if port.when %]{{ end }}[% endif %]
[%- endfor %]
  ports:
    {{- range uniq $ports }}
    - name: https-{{ . }}
      port: {{ . }}
    {{- end }}
[%- if service.when %]
{{- end }}
[%- endif %]
[%- endfor %]
[%- for configuration in webhook_configurations %]
[%- if configuration.when %]
{{- if [[ configuration.when ]] }}
[%- endif %]
---
apiVersion: admissionregistration.k8s.io/v1
kind: [[ configuration.kind ]]
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].clustername" .) "namespace" "" "annotations" (list (include "[[ chart ]].caInjection" . | fromYaml))) }}
webhooks:
[%- for webhook in configuration.webhooks %]
[%- if webhook.when %]
  {{- if [[ webhook.when ]] }}
[%- endif %]
  - name: [[ webhook.name ]]
    clientConfig:
      {{- include "[[ chart ]].webhookClient" (list . [[ webhook.client ]]) | nindent 6 }}
    {{- $selector := [% if webhook.namespace_selector %]include "[[ chart ]].[[ configuration.kind ]].[[ webhook.name ]].namespaces" . | fromYaml[% else %]dict[% endif %] }}
    {{- with include "[[ chart ]].watched" . }}
    {{- $watched := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (splitList "," .) }}
    {{- $_ := set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $watched) }}
    {{- end }}
    {{- with $selector }}
    namespaceSelector:
      {{- include "[[ chart ]].yaml" . | nindent 6 }}
    {{- end }}
[[ webhook.fields ]]
[%- if webhook.when %]
  {{- end }}
[%- endif %]
[%- endfor %]
[%- if configuration.when %]
{{- end }}
[%- endif %]
[%- endfor %]
{{- end }}
