# The operator does not talk to its schedulers and workers unless it scales them down, so a sleeping pod stands in.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: analysis, namespace: team-a}
spec:
  worker:
    replicas: 2
    spec: &pod
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: "docker.io/library/busybox:1.37.0-musl"}]
  scheduler:
    spec: *pod
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: analysis, dask.org/component: scheduler}
      ports: [{name: tcp-comm, port: 8786}]
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata: {name: nightly, namespace: dask-operator}
spec:
  job:
    spec: &pod
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: "docker.io/library/busybox:1.37.0-musl"}]
  cluster:
    spec:
      worker: {replicas: 1, spec: *pod}
      scheduler:
        spec: *pod
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: nightly, dask.org/component: scheduler}
          ports: [{name: tcp-comm, port: 8786}]
