{{- define "ml-platform.crd.workspaces.ml.example.com" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.ml.example.com
  labels:
    dunnage.dev/package: ml-platform
    app.kubernetes.io/managed-by: Helm
  annotations:
    dunnage.dev/version: "1.0.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
spec:
  group: ml.example.com
  scope: Namespaced
  names:
    kind: Workspace
    plural: workspaces
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: A team's notebooks, models and database.
          properties:
            spec:
              type: object
              properties:
                storage:
                  type: string
                  description: The size of its volume.
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
{{- end }}

{{- include "ml-platform.resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "workspaces.ml.example.com") (eq .action "render") }}
{{ include "ml-platform.crd.workspaces.ml.example.com" $ }}
{{- else if and (eq .name "workspaces.ml.example.com") (eq .action "unknown") }}
# Argo CD skips this copy, and runs the hook that applies the CRD. To give it no hooks, set hooks.enabled=false.
{{ include "ml-platform.annotateCrd" (list (include "ml-platform.crd.workspaces.ml.example.com" $) (dict "argocd.argoproj.io/hook" "Skip")) }}
{{- end }}
{{- end }}
