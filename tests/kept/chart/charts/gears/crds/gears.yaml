apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gears.@.test
spec:
  group: @.test
  scope: Namespaced
  names: {kind: Gear, plural: gears}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: "{{ Not a template }}"
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
