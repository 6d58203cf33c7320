{{/* (list EVENTS WEIGHT): the annotations of an object that a hook's Job needs, and that goes when the Job ends. */}}
{{- define "[[ chart ]].hookSupport" -}}
helm.sh/hook: {{ first . | quote }}
helm.sh/hook-weight: {{ sub (last .) 1 | quote }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}

{{/* (list EVENTS WEIGHT): the annotations of a hook's Job. A failed one stays until its TTL, for its log. */}}
{{- define "[[ chart ]].hookJob" -}}
helm.sh/hook: {{ first . | quote }}
helm.sh/hook-weight: {{ last . | quote }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
helm.sh/hook-output-log-policy: hook-failed
{{- end }}

[% if operator_pull_secrets -%]
{{- define "[[ chart ]].operatorPullSecrets" }}
[[ operator_pull_secrets ]]
{{- end }}

[% endif -%]
{{/* A sidecar would keep the Job from ending. */}}
{{- define "[[ chart ]].noMesh" -}}
sidecar.istio.io/inject: "false"
linkerd.io/inject: disabled
kuma.io/sidecar-injection: disabled
consul.hashicorp.com/connect-inject: "false"
{{- end }}

{{/* (dict "root" $ "id" ID "events" EVENTS "files" (list FILE...) "env" MAP "grants" {NAMESPACE: RULES} "inputs" (list CONFIGMAP...) "weight" WEIGHT):
Runs the first of these files/ with kubectl, under an account of its own. The namespace "" grants cluster-wide. */}}
{{- define "[[ chart ]].script" }}
{{- $root := .root }}
{{- $settings := $root.Values.hooks }}
{{- $name := include "[[ chart ]].name" (list $root .id) }}
{{- $weight := .weight | default 100 }}
{{- $labels := list (dict "dunnage.dev/hook" .id) }}
{{- $support := dict "root" $root "name" $name "labels" $labels "annotations" (list (include "[[ chart ]].hookSupport" (list .events $weight) | fromYaml)) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "[[ chart ]].metadata" $support }}
{{- $grants := deepCopy .grants }}
{{- $readsItself := printf "\n- {apiGroups: [\"\"], resources: [configmaps], resourceNames: %s, verbs: [get]}" (list $name | toJson) }}
{{- $_ := set $grants $root.Release.Namespace (print (get $grants $root.Release.Namespace) $readsItself) }}
{{- range $namespace, $rules := $grants }}
{{- $role := print (include "[[ chart ]].clustername" $root) ":" $.id }}
{{- include "[[ chart ]].grant" (merge (dict "name" $role "namespace" $namespace "account" $name "rules" $rules) $support) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "[[ chart ]].metadata" $support }}
data:
  {{- range append .files "common.sh" }}
  {{ . }}: |
    {{- $root.Files.Get (print "files/" .) | replace "\r\n" "\n" | trim | nindent 4 }}
  {{- end }}
{{- $showsLog := dict "helm.sh/hook-output-log-policy" "hook-succeeded,hook-failed" }}
---
apiVersion: batch/v1
kind: Job
{{ include "[[ chart ]].metadata" (set $support "annotations" (list (include "[[ chart ]].hookJob" (list .events $weight) | fromYaml) $showsLog)) }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ $settings.deadlineSeconds | default 1800 | int64 }}
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      {{- $noMesh := include "[[ chart ]].noMesh" . | fromYaml }}
      labels:
        {{- include "[[ chart ]].entries" (list $root.Values.commonLabels $noMesh $settings.podLabels (first $labels)) | nindent 8 }}
      annotations:
        {{- include "[[ chart ]].entries" (list $noMesh $settings.podAnnotations) | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name | quote }}
      {{- /* It runs where the operator may. Pod affinities are left out: the operator's pods end meanwhile. */}}
      {{- with pick $root.Values "nodeSelector" "tolerations" "priorityClassName" }}
      {{- range $field, $value := . }}
      {{- with $value }}
      {{- include "[[ chart ]].yaml" (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- end }}
      {{- with ($root.Values.affinity).nodeAffinity }}
      affinity:
        nodeAffinity:
          {{- include "[[ chart ]].yaml" . | nindent 10 }}
      {{- end }}
      {{- with [% if operator_pull_secrets %]concat ($root.Values.imagePullSecrets | default list) (include "[[ chart ]].operatorPullSecrets" $root | fromYamlArray)[% else %]$root.Values.imagePullSecrets | default list[% endif %] | uniq }}
      imagePullSecrets:
        {{- include "[[ chart ]].yaml" . | nindent 8 }}
      {{- end }}
      {{- $security := $settings.podSecurityContext | default dict }}
      {{- /* OpenShift gives each namespace its own users, and refuses any other. */}}
      {{- if and ($root.Capabilities.APIVersions.Has "security.openshift.io/v1") (eq (int $security.runAsUser) 65532) }}
      {{- $security = omit $security "runAsUser" "runAsGroup" }}
      {{- end }}
      securityContext:
        {{- include "[[ chart ]].yaml" $security | nindent 8 }}
      initContainers:
        # The kubectl image has no shell, so BusyBox lends it one.
        - name: shell
          image: {{ include "[[ chart ]].text" (include "[[ chart ]].image" (list $root $settings.shellImage "[[ hook_tags.shell ]]")) }}
          command: [/bin/sh, -c, "cp /bin/busybox /tools/ && /tools/busybox --install -s /tools"]
          {{- include "[[ chart ]].scriptContainer" (list $settings $settings.shellImage) | nindent 10 }}
      containers:
        - name: kubectl
          image: {{ include "[[ chart ]].text" (include "[[ chart ]].image" (list $root $settings.kubectlImage "[[ hook_tags.kubectl ]]")) }}
          command: [/tools/sh, /hook/{{ first .files }}]
          env:
            {{- $env := dict "HOME" "/tmp" "HOOK" $name "RELEASE" $root.Release.Name "NAMESPACE" $root.Release.Namespace "PACKAGE" "[[ package ]]" "PATIENCE" (ternary 90 $settings.patienceSeconds (kindIs "invalid" $settings.patienceSeconds)) }}
            {{- range $variable, $value := merge $env .env }}
            - name: {{ $variable }}
              value: {{ include "[[ chart ]].text" $value }}
            {{- end }}
          {{- include "[[ chart ]].scriptContainer" (list $settings $settings.kubectlImage) | nindent 10 }}
      volumes:
        - {name: tools, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: hook
          projected:
            sources:
              {{- range prepend (.inputs | default list) $name }}
              - configMap: {name: {{ . | quote }}}
              {{- end }}
{{- end }}

{{- define "[[ chart ]].scriptContainer" -}}
imagePullPolicy: {{ (last .).pullPolicy | default "IfNotPresent" }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- include "[[ chart ]].resources" (list (first .).resources "cpu" "memory") | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tools, mountPath: /tools}
  - {name: tmp, mountPath: /tmp}
  - {name: hook, mountPath: /hook}
{{- end }}

{{/* The last hook of an install. By Helm's record of it, the delete hook tells an uninstall from an undone install. */}}
{{- define "[[ chart ]].installed" }}
{{- if .Release.IsInstall }}
{{- $last := dict "helm.sh/hook" "post-install" "helm.sh/hook-weight" "1000000000" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "[[ chart ]].metadata" (dict "root" . "name" (include "[[ chart ]].name" (list . "installed")) "labels" (list (dict "dunnage.dev/hook" "installed")) "annotations" (list $last)) }}
{{- end }}
{{- end }}
