{{- define "descheduler.crd.deschedulers.scheduling.example.com" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulers.scheduling.example.com
  labels:
    dunnage.dev/package: descheduler
    app.kubernetes.io/managed-by: Helm
  annotations:
    dunnage.dev/version: "1.0.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
spec:
  group: scheduling.example.com
  scope: Namespaced
  names:
    kind: Descheduler
    plural: deschedulers
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: Evicts pods so that they are scheduled anew.
          properties:
            spec:
              type: object
              properties:
                intervalSeconds:
                  type: integer
                  minimum: 1
                  description: The time between two rounds.
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
{{- end }}

{{- include "descheduler.resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "deschedulers.scheduling.example.com") (eq .action "render") }}
{{ include "descheduler.crd.deschedulers.scheduling.example.com" $ }}
{{- else if and (eq .name "deschedulers.scheduling.example.com") (eq .action "unknown") }}
# Argo CD skips this copy, and runs the hook that applies the CRD. To give it no hooks, set hooks.enabled=false.
{{ include "descheduler.annotateCrd" (list (include "descheduler.crd.deschedulers.scheduling.example.com" $) (dict "argocd.argoproj.io/hook" "Skip")) }}
{{- end }}
{{- end }}
