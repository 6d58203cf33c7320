# A platform with two controllers. Other products ship the TrainingJob CRD too: whichever is there first is used,
# and an uninstall leaves a CRD that is not this package's.
apiVersion: dunnage/v1
name: ml-platform
version: 1.0.0
description: Runs workspaces and training jobs.
watch: {namespaces: list, all: true}

crds:
  # Jobs go first, because their cleanup writes to the workspace.
  - file: trainingjobs.crd.yaml
    finalizers: [training.example.com/checkpoint]
    samples:
      - {apiVersion: training.example.com/v1, kind: TrainingJob, metadata: {name: sample}, spec: {workers: 2}}
  # A workspace holds people's data, so no uninstall runs while one exists.
  - file: workspaces.crd.yaml
    order: 1
    onUninstall: block
    samples:
      - {apiVersion: ml.example.com/v1, kind: Workspace, metadata: {name: sample}, spec: {storage: 10Gi}}

operands:
  - {apiVersion: apps/v1, kind: StatefulSet, labels: {app.kubernetes.io/managed-by: ml-platform}}
  - {apiVersion: v1, kind: Pod, labels: {app.kubernetes.io/managed-by: ml-platform}}

values:
  logLevel: {type: string, enum: [debug, info, warn], default: info, description: How much the controllers log.}
  training.enabled: {type: boolean, default: true, description: Runs the controller of training jobs.}

workloads:
  - name: workspaces
    leaderLease: ml-platform-workspaces
    metricsPort: 8080
    rules:
      - {apiGroups: [ml.example.com], resources: [workspaces, workspaces/status], verbs: [get, list, watch, patch]}
      - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch]}
    pod:
      containers:
        - name: manager
          image: example.com/ml-platform/workspaces:${dunnage.version}
          args: ["--log=${dunnage.values.logLevel}"]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
  - name: training
    when: training.enabled
    rules:
      - {apiGroups: [training.example.com], resources: [trainingjobs, trainingjobs/status], verbs: [get, list, watch, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
    pod:
      containers:
        - name: manager
          image: example.com/ml-platform/training:${dunnage.version}
          args: ["--log=${dunnage.values.logLevel}"]
          resources: {requests: {cpu: 100m, memory: 128Mi}}

listing:
  categories: [AI/Machine Learning]
