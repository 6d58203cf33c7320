apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.ml.example.com
  labels:
    dunnage.dev/package: ml-platform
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
