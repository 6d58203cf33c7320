{{- if not (.Values.crds).only }}
{{- $annotations := list }}
apiVersion: v1
kind: ConfigMap
{{ include "batch-scheduler.metadata" (dict "root" . "name" (print (include "batch-scheduler.fullname" $) "-queues") "labels" (list ) "annotations" $annotations) }}
data:
  queues.yaml: {{ include "batch-scheduler.text" (include "batch-scheduler.plain" $.Values.queues) }}
{{- end }}
