apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: ml-platform.v1.0.0
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "training.example.com/v1",
          "kind": "TrainingJob",
          "metadata": {
            "name": "sample"
          },
          "spec": {
            "workers": 2
          }
        },
        {
          "apiVersion": "ml.example.com/v1",
          "kind": "Workspace",
          "metadata": {
            "name": "sample"
          },
          "spec": {
            "storage": "10Gi"
          }
        }
      ]
    capabilities: Basic Install
    categories: AI/Machine Learning
    containerImage: example.com/ml-platform/workspaces:1.0.0
    description: Runs workspaces and training jobs.
    dunnage.dev/footprint: "{\"version\":1,\"resources\":[{\"crd\":\"trainingjobs.training.example.com\",\"onUninstall\":\"delete\",\"order\":0,\"finalizers\":[\"training.example.com/checkpoint\"]},{\"crd\":\"workspaces.ml.example.com\",\"onUninstall\":\"block\",\"order\":1,\"finalizers\":[]}],\"operands\":[{\"group\":\"apps\",\"plural\":\"statefulsets\",\"scope\":\"watched\",\"labels\":{\"app.kubernetes.io/managed-by\":\"ml-platform\"},\"name\":null},{\"group\":\"\",\"plural\":\"pods\",\"scope\":\"watched\",\"labels\":{\"app.kubernetes.io/managed-by\":\"ml-platform\"},\"name\":null},{\"group\":\"coordination.k8s.io\",\"plural\":\"leases\",\"scope\":\"own\",\"labels\":{},\"name\":\"ml-platform-workspaces\"}]}"
spec:
  displayName: Ml Platform
  description: Runs workspaces and training jobs.
  version: "1.0.0"
  maturity: stable
  provider:
    name: Ml Platform
  installModes:
    - type: OwnNamespace
      supported: true
    - type: SingleNamespace
      supported: true
    - type: MultiNamespace
      supported: true
    - type: AllNamespaces
      supported: true
  customresourcedefinitions:
    owned:
      - name: trainingjobs.training.example.com
        version: v1
        kind: TrainingJob
        displayName: Training Job
        description: A run of distributed training.
        resources:
          - kind: StatefulSet
            name: ""
            version: v1
          - kind: Pod
            name: ""
            version: v1
        specDescriptors:
          - path: workers
            displayName: Workers
            description: How many workers.
      - name: workspaces.ml.example.com
        version: v1
        kind: Workspace
        displayName: Workspace
        description: A team's notebooks, models and database.
        resources:
          - kind: StatefulSet
            name: ""
            version: v1
          - kind: Pod
            name: ""
            version: v1
        specDescriptors:
          - path: storage
            displayName: Storage
            description: The size of its volume.
  install:
    strategy: deployment
    spec:
      deployments:
        - name: ml-platform-workspaces
          label:
            app.kubernetes.io/component: workspaces
            app.kubernetes.io/instance: ml-platform
            app.kubernetes.io/name: ml-platform
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: workspaces
                app.kubernetes.io/instance: ml-platform
                app.kubernetes.io/name: ml-platform
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: workspaces
                  app.kubernetes.io/instance: ml-platform
                  app.kubernetes.io/name: ml-platform
              spec:
                containers:
                  - name: manager
                    image: example.com/ml-platform/workspaces:1.0.0
                    args:
                      - --log=info
                    resources:
                      requests:
                        cpu: 100m
                        memory: 128Mi
                      limits:
                        cpu: 100m
                        memory: 128Mi
                    env:
                      - name: WATCH_NAMESPACE
                        valueFrom:
                          fieldRef:
                            fieldPath: metadata.annotations['olm.targetNamespaces']
                serviceAccountName: ml-platform-workspaces
        - name: ml-platform-training
          label:
            app.kubernetes.io/component: training
            app.kubernetes.io/instance: ml-platform
            app.kubernetes.io/name: ml-platform
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: training
                app.kubernetes.io/instance: ml-platform
                app.kubernetes.io/name: ml-platform
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: training
                  app.kubernetes.io/instance: ml-platform
                  app.kubernetes.io/name: ml-platform
              spec:
                containers:
                  - name: manager
                    image: example.com/ml-platform/training:1.0.0
                    args:
                      - --log=info
                    resources:
                      requests:
                        cpu: 100m
                        memory: 128Mi
                      limits:
                        cpu: 100m
                        memory: 128Mi
                    env:
                      - name: WATCH_NAMESPACE
                        valueFrom:
                          fieldRef:
                            fieldPath: metadata.annotations['olm.targetNamespaces']
                serviceAccountName: ml-platform-training
      permissions:
        - serviceAccountName: ml-platform-workspaces
          rules:
            - apiGroups:
                - ml.example.com
              resources:
                - workspaces
                - workspaces/status
              verbs:
                - get
                - list
                - watch
                - patch
            - apiGroups:
                - apps
              resources:
                - statefulsets
              verbs:
                - get
                - list
                - watch
                - create
                - patch
        - serviceAccountName: ml-platform-training
          rules:
            - apiGroups:
                - training.example.com
              resources:
                - trainingjobs
                - trainingjobs/status
              verbs:
                - get
                - list
                - watch
                - patch
            - apiGroups:
                - ""
              resources:
                - pods
              verbs:
                - get
                - list
                - watch
                - create
                - delete
  relatedImages:
    - name: manager
      image: example.com/ml-platform/workspaces:1.0.0
    - name: training-manager
      image: example.com/ml-platform/training:1.0.0
