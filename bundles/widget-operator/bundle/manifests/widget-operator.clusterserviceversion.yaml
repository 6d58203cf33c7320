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
                securityContext:
                  runAsNonRoot: true
                  runAsUser: 65532
                  seccompProfile:
                    type: RuntimeDefault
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
                    resources:
                      requests:
                        cpu: 50m
                        memory: 64Mi
                      limits:
                        cpu: 500m
                        memory: 64Mi
                    securityContext:
                      allowPrivilegeEscalation: false
                      capabilities:
                        drop:
                          - ALL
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
                - patch
            - apiGroups:
                - example.com
              resources:
                - widgets/status
              verbs:
                - patch
            - apiGroups:
                - apps
              resources:
                - deployments
              verbs:
                - create
                - patch
            - apiGroups:
                - ""
              resources:
                - configmaps
              verbs:
                - create
                - patch
                - delete
  relatedImages:
    - name: widget
      image: docker.io/library/busybox:1.37.0-musl
    - name: manager
      image: registry.example/widget-operator:0.1.0
