{{- define "ml-platform.crd.trainingjobs.training.example.com" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainingjobs.training.example.com
  labels:
    dunnage.dev/package: ml-platform
    app.kubernetes.io/managed-by: Helm
  annotations:
    dunnage.dev/version: "1.0.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
spec:
  group: training.example.com
  scope: Namespaced
  names:
    kind: TrainingJob
    plural: trainingjobs
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A run of distributed training.
          properties:
            spec:
              type: object
              properties:
                workers:
                  type: integer
                  minimum: 1
                  description: How many workers.
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
{{- end }}

{{- include "ml-platform.resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "trainingjobs.training.example.com") (eq .action "render") }}
{{ include "ml-platform.crd.trainingjobs.training.example.com" $ }}
{{- else if and (eq .name "trainingjobs.training.example.com") (eq .action "unknown") }}
# Argo CD skips this copy, and runs the hook that applies the CRD. To give it no hooks, set hooks.enabled=false.
{{ include "ml-platform.annotateCrd" (list (include "ml-platform.crd.trainingjobs.training.example.com" $) (dict "argocd.argoproj.io/hook" "Skip")) }}
{{- end }}
{{- end }}
