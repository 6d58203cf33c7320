apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fullname" . }}
stringData:
  password: {{ .Values.password | default (randAlphaNum 16) | quote }}
