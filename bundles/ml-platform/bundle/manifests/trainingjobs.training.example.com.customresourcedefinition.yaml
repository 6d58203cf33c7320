apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainingjobs.training.example.com
  labels:
    dunnage.dev/package: ml-platform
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
