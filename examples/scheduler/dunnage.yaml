# A scheduler without CRDs, and an admission webhook that sends pods to it. Its containers give only requests, and
# get equal limits, so that no LimitRange rejects them.
apiVersion: dunnage/v1
name: batch-scheduler
version: 1.0.0
description: Schedules batch pods by queue.
watch: {namespaces: none, all: true}

values:
  queues: {type: string, default: "root: {}", description: The tree of queues.}

workloads:
  - name: scheduler
    leaderLease: batch-scheduler
    rules:
      - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}
      - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
    pod:
      volumes: [{name: queues, configMap: {name: "${dunnage.fullname}-queues"}}]
      containers:
        - name: scheduler
          image: example.com/batch-scheduler:${dunnage.version}
          resources: {requests: {cpu: 200m, memory: 1Gi}}
          volumeMounts: [{name: queues, mountPath: /etc/queues}]
  - name: admission
    pod:
      containers:
        - {name: admission, image: "example.com/batch-admission:${dunnage.version}", resources: {requests: {cpu: 100m, memory: 256Mi}}}

webhooks:
  - name: route.batch.example.com
    type: mutating
    workload: admission
    path: /mutate
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    # Only pods that ask for it, so that the webhook never blocks its own.
    options: {objectSelector: {matchExpressions: [{key: batch.example.com/queue, operator: Exists}]}}

objects:
  - object:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${dunnage.fullname}-queues"}
      data: {queues.yaml: "${dunnage.values.queues}"}
