{{- define "widget-operator.crd.widgets.example.com" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  labels:
    dunnage.dev/package: widget-operator
    app.kubernetes.io/managed-by: Helm
  annotations:
    dunnage.dev/version: "0.1.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
    singular: widget
  scope: Namespaced
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          description: A few pods that hold a message.
          properties:
            spec:
              description: A few pods that hold a message.
              properties:
                message:
                  default: ""
                  description: What they hold.
                  type: string
                replicas:
                  default: 0
                  description: How many pods.
                  format: uint16
                  maximum: 65535.0
                  minimum: 0.0
                  type: integer
              type: object
            status:
              nullable: true
              properties:
                conditions:
                  default: []
                  description: "`Ready` is true once the Widget's objects exist."
                  items:
                    properties:
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - status
                      - type
                    type: object
                  type: array
              type: object
          required:
            - spec
          title: Widget
          type: object
      served: true
      storage: true
      subresources:
        status: {}
{{- end }}

{{- include "widget-operator.resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "widgets.example.com") (eq .action "render") }}
{{ include "widget-operator.crd.widgets.example.com" $ }}
{{- else if and (eq .name "widgets.example.com") (eq .action "unknown") }}
# Argo CD skips this copy, and runs the hook that applies the CRD. To give it no hooks, set hooks.enabled=false.
{{ include "widget-operator.annotateCrd" (list (include "widget-operator.crd.widgets.example.com" $) (dict "argocd.argoproj.io/hook" "Skip")) }}
{{- end }}
{{- end }}
