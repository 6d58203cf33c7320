# The scheduler's image does not exist, so its pod stays pending.
apiVersion: operator.openshift.io/v1
kind: SecondaryScheduler
metadata: {name: cluster, namespace: openshift-secondary-scheduler-operator}
spec: {managementState: Managed, schedulerConfig: scheduler-profile, schedulerImage: "localhost/kube-scheduler:1"}
