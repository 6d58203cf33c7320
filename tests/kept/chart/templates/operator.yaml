apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fullname" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ include "fullname" . }}}
  template:
    metadata:
      labels: {app: {{ include "fullname" . }}}
    spec:
      serviceAccountName: {{ include "fullname" . }}
      containers:
        - name: manager
          image: registry.example/widget-operator:{{ .Chart.AppVersion }}
          command: [/usr/local/bin/widget-operator]
          env:
            - {name: WATCH_NAMESPACE, value: {{ .Values.watchNamespace | quote }}}
            - {name: WIDGET_GROUP, value: @.test}
            - {name: WIDGET_FAULT, value: none}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "fullname" . }}
  annotations:
    rendered: {{ now | date "2006-01-02" | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "fullname" . }}
rules:
  - {apiGroups: [@.test], resources: [widgets, widgets/status, widgets/finalizers, gears], verbs: ["*"]}
  - {apiGroups: [""], resources: [configmaps], verbs: ["*"]}
  - {apiGroups: [apps], resources: [deployments], verbs: ["*"]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "fullname" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "fullname" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "fullname" . }}, namespace: {{ .Release.Namespace }}}
