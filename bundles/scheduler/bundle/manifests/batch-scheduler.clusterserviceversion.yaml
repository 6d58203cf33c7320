apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: batch-scheduler.v1.0.0
  annotations:
    alm-examples: "[]"
    capabilities: Basic Install
    containerImage: example.com/batch-scheduler:1.0.0
    description: Schedules batch pods by queue.
    dunnage.dev/footprint: "{\"version\":1,\"resources\":[],\"operands\":[{\"group\":\"coordination.k8s.io\",\"plural\":\"leases\",\"scope\":\"own\",\"labels\":{},\"name\":\"batch-scheduler\"}]}"
spec:
  displayName: Batch Scheduler
  description: Schedules batch pods by queue.
  version: "1.0.0"
  maturity: stable
  provider:
    name: Batch Scheduler
  installModes:
    - type: OwnNamespace
      supported: false
    - type: SingleNamespace
      supported: false
    - type: MultiNamespace
      supported: false
    - type: AllNamespaces
      supported: true
  install:
    strategy: deployment
    spec:
      deployments:
        - name: batch-scheduler-scheduler
          label:
            app.kubernetes.io/component: scheduler
            app.kubernetes.io/instance: batch-scheduler
            app.kubernetes.io/name: batch-scheduler
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: scheduler
                app.kubernetes.io/instance: batch-scheduler
                app.kubernetes.io/name: batch-scheduler
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: scheduler
                  app.kubernetes.io/instance: batch-scheduler
                  app.kubernetes.io/name: batch-scheduler
              spec:
                volumes:
                  - name: queues
                    configMap:
                      name: batch-scheduler-queues
                containers:
                  - name: scheduler
                    image: example.com/batch-scheduler:1.0.0
                    resources:
                      requests:
                        cpu: 200m
                        memory: 1Gi
                      limits:
                        cpu: 200m
                        memory: 1Gi
                    volumeMounts:
                      - name: queues
                        mountPath: /etc/queues
                serviceAccountName: batch-scheduler-scheduler
        - name: batch-scheduler-admission
          label:
            app.kubernetes.io/component: admission
            app.kubernetes.io/instance: batch-scheduler
            app.kubernetes.io/name: batch-scheduler
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: admission
                app.kubernetes.io/instance: batch-scheduler
                app.kubernetes.io/name: batch-scheduler
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: admission
                  app.kubernetes.io/instance: batch-scheduler
                  app.kubernetes.io/name: batch-scheduler
              spec:
                containers:
                  - name: admission
                    image: example.com/batch-admission:1.0.0
                    resources:
                      requests:
                        cpu: 100m
                        memory: 256Mi
                      limits:
                        cpu: 100m
                        memory: 256Mi
                serviceAccountName: batch-scheduler-admission
      permissions:
        - serviceAccountName: batch-scheduler-scheduler
          rules:
            - apiGroups:
                - ""
              resources:
                - pods
              verbs:
                - get
                - list
                - watch
            - apiGroups:
                - ""
              resources:
                - pods/binding
                - events
              verbs:
                - create
        - serviceAccountName: batch-scheduler-admission
          rules: []
      clusterPermissions:
        - serviceAccountName: batch-scheduler-scheduler
          rules:
            - apiGroups:
                - ""
              resources:
                - nodes
              verbs:
                - get
                - list
                - watch
  webhookdefinitions:
    - type: MutatingAdmissionWebhook
      generateName: route.batch.example.com
      deploymentName: batch-scheduler-admission
      containerPort: 9443
      targetPort: 9443
      webhookPath: /mutate
      admissionReviewVersions:
        - v1
      sideEffects: None
      objectSelector:
        matchExpressions:
          - key: batch.example.com/queue
            operator: Exists
      rules:
        - apiGroups:
            - ""
          apiVersions:
            - v1
          operations:
            - CREATE
          resources:
            - pods
  relatedImages:
    - name: scheduler
      image: example.com/batch-scheduler:1.0.0
    - name: admission
      image: example.com/batch-admission:1.0.0
