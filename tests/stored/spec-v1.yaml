# Uses every field of dunnage/v1.
apiVersion: dunnage/v1
name: stored
version: 1.1.0
appVersion: "3"
description: Stored.
targets: [helm, olm]
watch: {namespaces: list, all: true, env: WATCH, arg: --namespaces}
crds:
  - definition:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: things.stored.test}
      spec:
        group: stored.test
        scope: Cluster
        names: {kind: Thing, plural: things}
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    samples: [{apiVersion: stored.test/v1, kind: Thing, metadata: {name: a}}]
    clusterScoped: true
    onUninstall: block
    order: 2
    finalizers: [stored.test/cleanup]
    readyCondition: Ready
operands:
  - {apiVersion: v1, kind: Secret, labels: {a: b}}
  - {apiVersion: other.test/v1, kind: Mouse, name: a, resource: mice, clusterScoped: true}
workloads:
  - name: manager
    kind: Deployment
    replicas: 2
    rules: [{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [get]}]
    ownRules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
    clusterRules: [{nonResourceURLs: [/metrics], verbs: [get]}]
    keepRuleScope: true
    leaderLease: stored
    watches: true
    container: main
    metricsPort: 8080
    labels: {a: b}
    annotations: {a: b}
    podLabels: {a: b}
    podAnnotations: {a: b}
    pod: {future: 1, containers: [{name: main, image: "a:1", args: ["${dunnage.values.level}"]}]}
    spec: {minReadySeconds: 1}
    objectName: pinned
    selector: {app: pinned}
accounts: [{name: worker, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}], clusterRules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]
webhooks:
  - {name: a.stored.test, type: mutating, workload: manager, port: 8443, path: /a, rules: [{apiGroups: [stored.test]}], options: {timeoutSeconds: 2}}
  - {name: b.stored.test, type: conversion, path: /b, crds: [things.stored.test], target: helm}
values: {level: {type: string, default: info}, extra: {type: boolean, default: true}}
objects: [{object: {apiVersion: other.test/v1, kind: Cat, metadata: {name: a}}, target: helm, when: extra, clusterScoped: true}]
hooks:
  - name: greet
    events: [post-install]
    weight: 1
    rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
    clusterRules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
    pod: {containers: [{name: a, image: a}]}
    target: helm
chart: {files: {files/spec.yaml: spec-v1.yaml}, annotations: {a: b}, dropCrdDescriptions: true, aggregateRoles: false}
listing:
  displayName: Stored
  about: About it.
  provider: Example
  maintainers: {Team: team@example.com}
  links: {Home: "https://example.com"}
  repository: https://example.com/stored
  license: Apache-2.0
  keywords: [a]
  categories: [Database]
  capabilities: Seamless Upgrades
  minKubeVersion: 1.28.0
  openshiftVersions: v4.14
  features: [disconnected]
olm:
  channels: [fast]
  replaces: 1.0.0
  skips: [1.0.1]
  skipRange: <1.1.0
  minKubeVersion: 1.29.0
  bundleImage: example.com/stored-bundle
  dependencies: {other: ">=1.0.0"}
  requiredCrds: [{name: cats.other.test, version: v1, kind: Cat}]
  relatedImages: {worker: "b:1"}
  deprecations: {package: Use another.}
  annotations: {a: b}
  labels: {a: b}
newerFields: [future]
allow: {cluster-scoped-crd: It is meant.}
