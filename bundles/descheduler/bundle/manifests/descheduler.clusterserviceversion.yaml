apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: descheduler.v1.0.0
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "scheduling.example.com/v1",
          "kind": "Descheduler",
          "metadata": {
            "name": "cluster"
          },
          "spec": {
            "intervalSeconds": 3600
          }
        }
      ]
    capabilities: Basic Install
    containerImage: example.com/descheduler-operator:1.0.0
    description: Runs a descheduler.
    dunnage.dev/footprint: "{\"version\":1,\"resources\":[{\"crd\":\"deschedulers.scheduling.example.com\",\"onUninstall\":\"delete\",\"order\":0,\"finalizers\":[]}],\"operands\":[{\"group\":\"apps\",\"plural\":\"deployments\",\"scope\":\"watched\",\"labels\":{\"app.kubernetes.io/managed-by\":\"descheduler-operator\"},\"name\":null}]}"
spec:
  displayName: Descheduler
  description: Runs a descheduler.
  version: "1.0.0"
  maturity: stable
  provider:
    name: Descheduler
  installModes:
    - type: OwnNamespace
      supported: true
    - type: SingleNamespace
      supported: false
    - type: MultiNamespace
      supported: false
    - type: AllNamespaces
      supported: false
  customresourcedefinitions:
    owned:
      - name: deschedulers.scheduling.example.com
        version: v1
        kind: Descheduler
        displayName: Descheduler
        description: Evicts pods so that they are scheduled anew.
        resources:
          - kind: Deployment
            name: ""
            version: v1
        specDescriptors:
          - path: intervalSeconds
            displayName: Interval Seconds
            description: The time between two rounds.
  install:
    strategy: deployment
    spec:
      deployments:
        - name: descheduler-operator
          label:
            app.kubernetes.io/component: operator
            app.kubernetes.io/instance: descheduler
            app.kubernetes.io/name: descheduler
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: operator
                app.kubernetes.io/instance: descheduler
                app.kubernetes.io/name: descheduler
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: operator
                  app.kubernetes.io/instance: descheduler
                  app.kubernetes.io/name: descheduler
              spec:
                containers:
                  - name: operator
                    image: example.com/descheduler-operator:1.0.0
                    env:
                      - name: DESCHEDULER_IMAGE
                        value: example.com/descheduler:1.0.0
                    resources:
                      requests:
                        cpu: 100m
                        memory: 128Mi
                      limits:
                        cpu: 100m
                        memory: 128Mi
                serviceAccountName: descheduler-operator
      permissions:
        - serviceAccountName: descheduler-operator
          rules:
            - apiGroups:
                - scheduling.example.com
              resources:
                - deschedulers
                - deschedulers/status
              verbs:
                - get
                - list
                - watch
                - patch
            - apiGroups:
                - apps
              resources:
                - deployments
              verbs:
                - get
                - list
                - watch
                - create
                - patch
      clusterPermissions:
        - serviceAccountName: descheduler
          rules:
            - apiGroups:
                - ""
              resources:
                - nodes
                - pods
              verbs:
                - get
                - list
                - watch
            - apiGroups:
                - ""
              resources:
                - pods/eviction
              verbs:
                - create
  relatedImages:
    - name: operator
      image: example.com/descheduler-operator:1.0.0
    - name: deschedulerImage
      image: example.com/descheduler:1.0.0
