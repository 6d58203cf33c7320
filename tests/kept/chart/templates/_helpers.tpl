{{- define "fullname" }}{{ .Values.fullnameOverride | default (print .Release.Name "-" .Chart.Name) }}{{ end }}
