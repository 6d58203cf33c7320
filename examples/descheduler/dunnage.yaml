# An operator that reads resources in its own namespace only, although what it starts acts on the whole cluster.
# So it claims OwnNamespace and nothing else.
apiVersion: dunnage/v1
name: descheduler
version: 1.0.0
description: Runs a descheduler.
watch: {namespaces: own}

crds:
  - file: deschedulers.crd.yaml
    samples:
      - {apiVersion: scheduling.example.com/v1, kind: Descheduler, metadata: {name: cluster}, spec: {intervalSeconds: 3600}}

operands:
  - {apiVersion: apps/v1, kind: Deployment, labels: {app.kubernetes.io/managed-by: descheduler-operator}}

values:
  deschedulerImage:
    type: string
    format: image
    default: example.com/descheduler:${dunnage.version}
    description: The image of the Deployment that the operator makes.

# The account of the Deployment that the operator makes.
accounts:
  - name: descheduler
    clusterRules:
      - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}

workloads:
  - name: operator
    rules:
      - {apiGroups: [scheduling.example.com], resources: [deschedulers, deschedulers/status], verbs: [get, list, watch, patch]}
      - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
    pod:
      containers:
        - name: operator
          image: example.com/descheduler-operator:${dunnage.version}
          env: [{name: DESCHEDULER_IMAGE, value: "${dunnage.values.deschedulerImage}"}]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
