{{- if .Values.farewell }}
apiVersion: batch/v1
kind: Job
metadata:
  name: farewell
  annotations: {helm.sh/hook: pre-delete, helm.sh/hook-weight: "500", helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: "docker.io/library/busybox:1.37.0-musl", command: [/bin/sh, -c, "true"]}
{{- end }}
