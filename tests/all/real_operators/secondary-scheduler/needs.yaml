apiVersion: v1
kind: ConfigMap
metadata: {name: scheduler-profile, namespace: openshift-secondary-scheduler-operator}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles: [{schedulerName: secondary-scheduler}]
