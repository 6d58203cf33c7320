{{- define "[[ chart ]].crd.[[ crd.name ]]" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: [[ crd.name ]]
  labels:
[[ crd.labels ]]
  annotations:
[[ crd.annotations ]]
[%- if crd.converter %]
    {{- include "[[ chart ]].caInjection" . | nindent 4 }}
[%- endif %]
spec:
[%- if crd.converter %]
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [[ crd.review_versions ]]
      clientConfig:
        {{- include "[[ chart ]].webhookClient" (list . [[ crd.converter ]]) | nindent 8 }}
[%- endif %]
[[ crd.spec ]]
{{- end }}

{{- include "[[ chart ]].resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "[[ crd.name ]]") (eq .action "render") }}
{{ include "[[ chart ]].crd.[[ crd.name ]]" $ }}
{{- else if and (eq .name "[[ crd.name ]]") (eq .action "unknown") }}
# Argo CD skips this copy, and runs the hook that applies the CRD. To give it no hooks, set hooks.enabled=false.
{{ include "[[ chart ]].annotateCrd" (list (include "[[ chart ]].crd.[[ crd.name ]]" $) (dict "argocd.argoproj.io/hook" "Skip")) }}
{{- end }}
{{- end }}
