{{- define "zqstored.crd.widgets.zqstored.test" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.zqstored.test
  labels:
    dunnage.dev/package: zqstored
  annotations:
    dunnage.dev/version: "0.1.0"
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: ServerSideApply=true,Prune=false,Delete=false
spec:
  group: zqstored.test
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
                  maximum: 65535
                  minimum: 0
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

{{- include "zqstored.resolveCrds" . }}
{{- range .crds }}
{{- if and (eq .name "widgets.zqstored.test") (eq .action "render") }}
{{ include "zqstored.crd.widgets.zqstored.test" $ }}
{{- end }}
{{- end }}
