# For completion in an editor: `dunnage schema > dunnage.schema.json`, then give that file to its YAML support.
apiVersion: dunnage/v1
name: [[ quoted_name ]]
version: 0.1.0
description: Runs widgets.

# What the operator can be told to watch. Install modes and RBAC follow from it; `dunnage test` checks the claim.
watch:
  namespaces: list # own, single, list or none
  all: true
  env: WATCH_NAMESPACE

crds:
  - file: widgets.crd.yaml
    samples: [widget.yaml]

# What the operator creates at run time, so that an uninstall can remove it.
operands:
  - {apiVersion: apps/v1, kind: Deployment, labels: {app.kubernetes.io/managed-by: [[ quoted_name ]]}}

workloads:
  - name: manager
    rules:
      - {apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch, patch]}
      - {apiGroups: [example.com], resources: [widgets/status, widgets/finalizers], verbs: [update, patch]}
      - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
    pod:
      # An image that runs as root also needs `runAsUser` here.
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: manager
          image: example.com/[[ name ]]:${dunnage.version} # a placeholder: name your own
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
