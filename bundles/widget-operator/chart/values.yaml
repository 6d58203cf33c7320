watch:
  # The namespaces to watch: the release's own, if empty.
  namespaces: []
  # Watches every namespace.
  all: false
  # Namespaces, or *, that an upgrade may stop watching although resources there have finalizers.
  abandon: []
image:
  registry: registry.example
  repository: widget-operator
  tag: "0.1.0"
  # Pins the image, whatever the tag names.
  digest: ""
  pullPolicy: ""
# A request without a limit gets an equal limit. null or none removes a limit;
# a LimitRange then adds its own, and rejects the pod if that is below the request.
resources:
  limits:
    cpu: 500m
  requests:
    cpu: 50m
    memory: 64Mi
# Further environment variables.
extraEnv: []
# Further arguments.
extraArgs: []
# Further mounts, of extraVolumes.
extraVolumeMounts: []
# The container's security context.
securityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop:
      - ALL
# How many pods; null leaves that to an autoscaler.
replicas: 1
# Labels of the workload.
labels: {}
# Annotations of the workload.
annotations: {}
# Labels of its pods.
podLabels: {}
# Annotations of its pods.
podAnnotations: {}
# Labels of the nodes that may run the pods.
nodeSelector: {}
# Taints that the pods tolerate.
tolerations: []
# The pods' affinity.
affinity: {}
# How the pods spread.
topologySpreadConstraints: []
# The pods' priority class.
priorityClassName: ""
# The pods' security context.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile:
    type: RuntimeDefault
# Further volumes.
extraVolumes: []
# Any fields of the pods, merged last; containers by name.
podSpec: {}
# How pods are replaced, in place of the chart's own way.
updateStrategy: {}
serviceAccount:
  # Whether to create the service account.
  create: true
  # Its name, if not the chart's own.
  name: ""
  # Its annotations, such as a cloud identity.
  annotations: {}
podDisruptionBudget:
  enabled: false
  # Replaces maxUnavailable.
  minAvailable: null
  maxUnavailable: 1
networkPolicy:
  enabled: false
  # What may reach the pods: if null, anything, on their ports.
  ingress: null
  # What the pods may reach: anything, if empty.
  egress: []
metrics:
  service:
    # A Service for the metrics port.
    enabled: false
  serviceMonitor:
    # Needs the Prometheus operator's CRD.
    enabled: false
    # The labels that Prometheus selects by.
    labels: {}
    interval: 30s
    scheme: https
    # With https and none of this, the certificate is not verified.
    tlsConfig: {}
    relabelings: []
    metricRelabelings: []
    # Further fields of the endpoint, such as authorization.
    endpoint: {}
# The other workloads, each as the operator above.
workloads:
  agent:
    resources:
      limits:
        cpu: 500m
      requests:
        cpu: 50m
        memory: 64Mi
    extraEnv: []
    extraArgs: []
    extraVolumeMounts: []
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
          - ALL
    labels: {}
    annotations: {}
    podLabels: {}
    podAnnotations: {}
    nodeSelector: {}
    tolerations: []
    affinity: {}
    topologySpreadConstraints: []
    priorityClassName: ""
    podSecurityContext:
      runAsNonRoot: true
      runAsUser: 65532
      seccompProfile:
        type: RuntimeDefault
    extraVolumes: []
    podSpec: {}
    updateStrategy: {}
    serviceAccount:
      create: true
      name: ""
      annotations: {}
    networkPolicy:
      enabled: false
      ingress: []
      egress: []
crds:
  # auto: create or upgrade ours, use another's. adopt: take over. skip: leave alone.
  policy: auto
  # By CRD name: policy, onUninstall (delete, keep or block) and order.
  overrides: {}
  # On the upgrade from another chart, stops if Helm would delete a skipped CRD. It needs the right to read CRDs.
  checkSkipped: true
  # Installs the CRDs and nothing that runs.
  only: false
  # Adds the resources to the view, edit and admin roles.
  aggregateRoles: true
uninstall:
  # Resources outside the release's namespace: ask (stop first), keep or delete.
  elsewhere: ask
  # Volumes that a deleted resource owns: ask (stop first), keep or delete.
  volumes: ask
  # Resources and operands older than the release: keep or delete.
  older: keep
  # Finalized resources under another's CRD: stop, keep or delete.
  stranded: stop
  # Deletes also under Argo CD, even if an Application goes without cascade.
  underArgoCD: false
hooks:
  # Without hooks, a rollback takes CRDs back, and an uninstall leaves resources.
  enabled: true
  # How long a hook may take in all.
  deadlineSeconds: 1800
  # How long a hook waits without progress.
  patienceSeconds: 90
  # Labels of the hooks' pods.
  podLabels: {}
  # Annotations of the hooks' pods.
  podAnnotations: {}
  # On OpenShift, the default user is left out.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  # A request without a limit gets an equal limit. null or none removes a limit;
  # a LimitRange then adds its own, and rejects the pod if that is below the request.
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      cpu: 500m
      memory: 256Mi
  shellImage:
    registry: docker.io
    repository: library/busybox
    tag: 1.37.0-musl
    digest: ""
    pullPolicy: ""
  kubectlImage:
    registry: registry.k8s.io
    repository: kubectl
    tag: v1.34.3
    digest: ""
    pullPolicy: ""
rbac:
  # Whether to create the workloads' roles and bindings.
  create: true
# For every pod.
imagePullSecrets: []
# Replaces the chart's name in object names.
nameOverride: ""
# The stem of object names.
fullnameOverride: ""
# Further objects, which go with the release. They are data, not templates.
extraObjects: []
# Labels of every object.
commonLabels: {}
# Annotations of every object.
commonAnnotations: {}
# imageRegistry replaces the registry of every image.
global:
  imageRegistry: ""
# Switches on a failure that real operators have had, to see dunnage catch it.
fault: none
# The image of a Widget's pods.
widgetImage:
  registry: docker.io
  repository: library/busybox
  tag: 1.37.0-musl
  # Pins the image, whatever the tag names.
  digest: ""
# The port that serves metrics over HTTPS.
metricsPort: 8443
agent:
  # Runs an agent on each node, which logs how many pods fit there.
  enabled: false
