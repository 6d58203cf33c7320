apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: widget-operator.v0.1.0
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "example.com/v1",
          "kind": "Widget",
          "metadata": {
            "name": "sample"
          },
          "spec": {
            "replicas": 1,
            "message": "hello"
          }
        }
      ]
    capabilities: Basic Install
    categories: Developer Tools
    containerImage: registry.example/widget-operator:0.1.0
    description: Runs a Deployment for each Widget.
    dunnage.dev/footprint: "{\"version\":1,\"resources\":[{\"crd\":\"widgets.example.com\",\"onUninstall\":\"delete\",\"order\":0,\"finalizers\":[\"example.com/cleanup\"]}],\"operands\":[{\"group\":\"apps\",\"plural\":\"deployments\",\"scope\":\"watched\",\"labels\":{\"made-by\":\"widget-operator\"},\"name\":null},{\"group\":\"\",\"plural\":\"configmaps\",\"scope\":\"watched\",\"labels\":{\"made-by\":\"widget-operator\"},\"name\":null},{\"group\":\"coordination.k8s.io\",\"plural\":\"leases\",\"scope\":\"own\",\"labels\":{},\"name\":\"widget-operator\"}]}"
spec:
  displayName: Widget Operator
  description: Runs a Deployment for each Widget.
  version: "0.1.0"
  maturity: alpha
  minKubeVersion: "1.27.0"
  provider:
    name: Widget Operator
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
      - name: widgets.example.com
        version: v1
        kind: Widget
        displayName: Widget
        description: A few pods that hold a message.
        resources:
          - kind: Deployment
            name: ""
            version: v1
          - kind: ConfigMap
            name: ""
            version: v1
        specDescriptors:
          - path: message
            displayName: Message
            description: What they hold.
          - path: replicas
            displayName: Replicas
            description: How many pods.
            x-descriptors:
              - urn:alm:descriptor:com.tectonic.ui:podCount
        statusDescriptors:
          - path: conditions
            displayName: Conditions
            description: "`Ready` is true once the Widget's objects exist."
            x-descriptors:
              - urn:alm:descriptor:io.kubernetes.conditions
  install:
    strategy: deployment
    spec:
      deployments:
        - name: widget-operator-manager
          label:
            app.kubernetes.io/component: manager
            app.kubernetes.io/instance: widget-operator
            app.kubernetes.io/name: widget-operator
          spec:
            replicas: 1
            selector:
              matchLabels:
                app.kubernetes.io/component: manager
                app.kubernetes.io/instance: widget-operator
                app.kubernetes.io/name: widget-operator
            template:
              metadata:
                labels:
                  app.kubernetes.io/component: manager
                  app.kubernetes.io/instance: widget-operator
                  app.kubernetes.io/name: widget-operator
              spec:
                containers:
                  - name: manager
                    image: registry.example/widget-operator:0.1.0
                    command:
                      - /usr/local/bin/widget-operator
                    env:
                      - name: WATCH_NAMESPACE
                        valueFrom:
                          fieldRef:
                            fieldPath: metadata.annotations['olm.targetNamespaces']
                      - name: POD_NAME
                        valueFrom:
                          fieldRef:
                            fieldPath: metadata.name
                      - name: WIDGET_GROUP
                        value: example.com
                      - name: WIDGET_FAULT
                        value: none
                      - name: WIDGET_IMAGE
                        value: docker.io/library/busybox:1.37.0-musl
                      - name: METRICS_PORT
                        value: "8443"
                    ports:
                      - containerPort: 8443
                        name: metrics
                    resources:
                      limits:
                        cpu: 500m
                        memory: 64Mi
                      requests:
                        cpu: 50m
                        memory: 64Mi
                    securityContext:
                      allowPrivilegeEscalation: false
                      capabilities:
                        drop:
                          - ALL
                securityContext:
                  runAsNonRoot: true
                  runAsUser: 65532
                  seccompProfile:
                    type: RuntimeDefault
                serviceAccountName: widget-operator-manager
      permissions:
        - serviceAccountName: widget-operator-manager
          rules:
            - apiGroups:
                - example.com
              resources:
                - widgets
              verbs:
                - get
                - list
                - watch
                - update
                - patch
            - apiGroups:
                - example.com
              resources:
                - widgets/status
                - widgets/finalizers
              verbs:
                - get
                - update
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
                - update
                - patch
                - delete
            - apiGroups:
                - ""
              resources:
                - configmaps
              verbs:
                - get
                - list
                - watch
                - create
                - update
                - patch
                - delete
  relatedImages:
    - name: manager
      image: registry.example/widget-operator:0.1.0
    - name: widgetImage
      image: docker.io/library/busybox:1.37.0-musl
