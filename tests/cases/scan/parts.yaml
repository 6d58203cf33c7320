# A CRD from a chart's crds/ or from kubectl, and a resource of it.
widgets:
  CRD widgets.acme.io:
    spec: {versions: [{name: v1, storage: true, subresources: {status: {}}}]}
  Widget team/one: {}

# Its operator, scaled to zero.
operator:
  ServiceAccount ops/manager: {}
  ClusterRole manager:
    rules: [{apiGroups: [acme.io], resources: [widgets, widgets/status], verbs: [list, watch, update]}]
  ClusterRoleBinding manager:
    roleRef: {kind: ClusterRole, name: manager}
    subjects: [{kind: ServiceAccount, name: manager, namespace: ops}]
  Service ops/manager: {spec: {selector: {run: manager}}}
  Deployment ops/manager:
    spec:
      replicas: 0
      template:
        metadata: {labels: {run: manager}}
        spec: {serviceAccountName: manager, containers: [{image: "example.com/manager:1"}]}

webhook:
  ValidatingWebhookConfiguration widgets:
    webhooks: [{name: check.acme.io, clientConfig: {service: {name: manager, namespace: ops}}}]

apiservice:
  APIService v1.metrics.acme.io: {spec: {service: {name: manager, namespace: ops}}}

conversion:
  CRD widgets.acme.io:
    spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: manager, namespace: ops}}}}}

record:
  Secret ops/sh.helm.release.v1.a.v1: {metadata: {labels: {owner: helm, name: a, version: "1", status: deployed}}}

# An object that the release ops/a installed.
installed:
  ConfigMap ops/settings:
    metadata:
      annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: ops}
      managedFields: [{manager: helm}]

# A workload that may do anything.
admin:
  ServiceAccount tools/robot: {}
  ClusterRole cluster-admin:
    metadata: {labels: {kubernetes.io/bootstrapping: rbac-defaults}}
    rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
  ClusterRoleBinding robot:
    roleRef: {kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: ServiceAccount, name: robot, namespace: tools}]
  Deployment tools/robot:
    spec: {template: {spec: {serviceAccountName: robot, containers: [{image: "example.com/robot:1"}]}}}

deleted:
  Widget team/one: {metadata: {deletionTimestamp: "2026-01-31T23:59:00Z", finalizers: [acme.io/cleanup]}}

dangling:
  ClusterRoleBinding left:
    roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: ServiceAccount, name: gone, namespace: ops}]

# What OLM makes for a CSV outside its namespace.
olm:
  ClusterServiceVersion ops/acme.v1.0.0: {apiVersion: operators.coreos.com/v1alpha1}
  ClusterServiceVersion team/acme.v1.0.0:
    apiVersion: operators.coreos.com/v1alpha1
    metadata: {labels: {olm.copiedFrom: ops}}
  Role team/acme:
    metadata: {labels: {olm.owner: acme.v1.0.0, olm.owner.kind: ClusterServiceVersion, olm.owner.namespace: team}}
