# Gatekeeper makes a CRD of each template, and an admission policy of one in CEL. Nothing here refuses an object.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: ownerlabel}
spec:
  crd: {spec: {names: {kind: OwnerLabel}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package ownerlabel
        violation[{"msg": "it has no owner"}] { not input.review.object.metadata.labels.owner }
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: replicalimit}
spec:
  crd: {spec: {names: {kind: ReplicaLimit}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: K8sNativeValidation
          source:
            validations: [{expression: "!has(object.spec.replicas) || object.spec.replicas < 100", message: too many}]
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: OwnerLabel
metadata: {name: namespaces}
spec:
  enforcementAction: dryrun
  match: {kinds: [{apiGroups: [""], kinds: [Namespace]}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ReplicaLimit
metadata: {name: deployments}
spec:
  enforcementAction: warn
  match: {kinds: [{apiGroups: [apps], kinds: [Deployment]}]}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata: {name: reviewed}
spec:
  match: {namespaces: [team-b], kinds: [{apiGroups: [""], kinds: [ConfigMap]}]}
  location: metadata.labels.reviewed
  parameters: {assign: {value: "no"}}
---
apiVersion: config.gatekeeper.sh/v1alpha1
kind: Config
metadata: {name: config, namespace: gatekeeper-system}
spec:
  sync: {syncOnly: [{group: "", version: v1, kind: Namespace}]}
