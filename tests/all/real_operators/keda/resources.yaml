# It holds the Deployment at one replica, since a pod that it removed would count as a lost bystander.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: checkout, namespace: team-a}
spec:
  scaleTargetRef: {name: checkout}
  minReplicaCount: 1
  maxReplicaCount: 1
  triggers:
    - {type: kubernetes-workload, metadata: {podSelector: run=checkout, value: "1"}, authenticationRef: {name: queue}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: queue, namespace: team-a}
spec:
  secretTargetRef: [{parameter: password, name: queue, key: password}]
---
apiVersion: keda.sh/v1alpha1
kind: ClusterTriggerAuthentication
metadata: {name: shared}
spec:
  env: [{parameter: region, name: REGION}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: mailer, namespace: team-b}
spec:
  minReplicaCount: 1
  maxReplicaCount: 1
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        terminationGracePeriodSeconds: 0
        containers: [{name: main, image: "docker.io/library/busybox:1.37.0-musl"}]
  triggers:
    - {type: kubernetes-workload, metadata: {podSelector: run=nothing, value: "1"}}
