{{/* The package's CRDs, in the order of draining. */}}
{{- define "ml-platform.crdTable" }}
- name: trainingjobs.training.example.com
  kind: TrainingJob
  scope: Namespaced
  versions:
    - v1
  onUninstall: delete
  order: 0
  finalizers:
    - training.example.com/checkpoint
  shipped: true
- name: workspaces.ml.example.com
  kind: Workspace
  scope: Namespaced
  versions:
    - v1
  onUninstall: block
  order: 1
  finalizers: []
  shipped: true
{{- end }}

{{/* Sets $.crds, once a render: the table, with each CRD's policy and one of these actions.
  apply    It is absent, older or to be adopted, so a hook applies it.
  current  It is this release's, and as this chart has it.
  leave    It is another's, or newer than this chart's.
  render   It is in the manifest, because hooks are off, or because it is there already and does not change, or
           because an earlier chart put it there without helm.sh/resource-policy: keep.
  unknown  The cluster cannot be seen. It is in the manifest, and under Argo CD a hook decides instead.
A CRD that drops out of the manifest stays in the cluster, because it carries that policy. */}}
{{- define "ml-platform.resolveCrds" }}
{{- if not (hasKey . "crds") }}
{{- $crds := include "ml-platform.crdTable" . | fromYamlArray }}
{{- range $crd := $crds }}
{{- $override := index (($.Values.crds).overrides | default dict) $crd.name | default dict }}
{{- $_ := set $crd "policy" ($override.policy | default ($.Values.crds).policy | default "auto") }}
{{- $_ := set $crd "onUninstall" ($override.onUninstall | default $crd.onUninstall) }}
{{- $_ := set $crd "order" (ternary $override.order $crd.order (hasKey $override "order") | int) }}
{{- $_ := set $crd "action" (include "ml-platform.crdAction" (list $ $crd)) }}
{{- end }}
{{- $_ := set . "crds" $crds }}
{{- end }}
{{- end }}

{{- define "ml-platform.crdAction" -}}
{{- $root := first . }}
{{- $crd := last . }}
{{- $skips := eq $crd.policy "skip" }}
{{- /* Whoever skips CRDs may lack the right to read them, so they are read only where another chart may have held them. */}}
{{- $live := dict }}
{{- if or (not $skips) (include "ml-platform.mustCheckSkipped" $root) }}
{{- $live = lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.name }}
{{- end }}
{{- $labels := dig "metadata" "labels" dict $live }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $ownerName := get $annotations "meta.helm.sh/release-name" }}
{{- $ownerNamespace := get $annotations "meta.helm.sh/release-namespace" }}
{{- $mine := and (eq $ownerName $root.Release.Name) (eq $ownerNamespace $root.Release.Namespace) (eq (get $labels "app.kubernetes.io/managed-by") "Helm") }}
{{- $ours := eq (get $labels "dunnage.dev/package") "ml-platform" }}
{{- $age := -1 }}
{{- if $ours }}
{{- $age = (semver (get $annotations "dunnage.dev/version" | default "0.0.0-0")).Compare (semver "1.0.0") }}
{{- end }}
{{- $owner := ternary (printf "the Helm release %s/%s" $ownerNamespace $ownerName) "something outside Helm" (ne $ownerName "") }}
{{- $lacking := $crd.versions }}
{{- range dig "spec" "versions" list $live }}
{{- if .served }}{{ $lacking = without $lacking .name }}{{ end }}
{{- end }}
{{- $hooked := ($root.Values.hooks).enabled }}
{{- $_ := set $crd "absent" (and (not $skips) (empty $live)) }}
{{- $unprotected := and $mine (ne (get $annotations "helm.sh/resource-policy") "keep") }}
{{- if and $unprotected (or $skips (not $crd.shipped) (gt $age 0)) }}
{{- fail (printf "Helm would delete the CRD %s with all its resources, because this release holds it and this chart does not. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" $crd.name $crd.name) }}
{{- else if or $skips (and (not $live) (not $crd.shipped)) -}}
leave
{{- else if and (not $live) (not $hooked) -}}
render
{{- else if not $live }}
{{- ternary "apply" "unknown" (eq (include "ml-platform.seesCluster" $root) "true") }}
{{- else if $live.metadata.deletionTimestamp }}
{{- fail (printf "The CRD %s is being deleted. Try again once it is gone; `kubectl get %s -A` shows what holds it." $crd.name $crd.name) }}
{{- else if ne $live.spec.scope $crd.scope }}
{{- fail (printf "The CRD %s, installed by %s, has the scope %s, and this chart needs %s. A scope cannot change: move its resources, then delete that CRD." $crd.name $owner $live.spec.scope $crd.scope) }}
{{- else if not $crd.shipped }}
{{- if $lacking }}
{{- fail (printf "The CRD %s does not serve %s. Upgrade the CRD charts first." $crd.name (join ", " $lacking)) }}
{{- end -}}
leave
{{- else if $unprotected -}}
render
{{- else if and (le $age 0) $mine }}
{{- include "ml-platform.ownCrdAction" (list $root $crd $live) }}
{{- else if and (lt $age 0) (or $ours (eq $crd.policy "adopt")) -}}
apply
{{- else if and (eq $age 0) (not (include "ml-platform.isInstalled" (list $ownerNamespace $ownerName))) -}}
apply
{{- else if and $lacking $ours }}
{{- fail (printf "The CRD %s is from a newer ml-platform, and does not serve %s. Install version %s or later." $crd.name (join ", " $lacking) (get $annotations "dunnage.dev/version")) }}
{{- else if $lacking }}
{{- fail (printf "The CRD %s, installed by %s, does not serve %s. Upgrade it there, or take it over with --set crds.policy=adopt." $crd.name $owner (join ", " $lacking)) }}
{{- else -}}
leave
{{- end }}
{{- end }}

{{/* "true" on the upgrade from a chart that dunnage did not generate. */}}
{{- define "ml-platform.mustCheckSkipped" -}}
{{- if and .Release.IsUpgrade (ne (toString (.Values.crds).checkSkipped) "false") }}
{{- if not (include "ml-platform.isInstalled" (list .Release.Namespace .Release.Name)) }}true{{ end }}
{{- end }}
{{- end }}

{{/* (list $ CRD LIVE): the action for a CRD that is this release's. Only the hook writes a digest, so one without is in
Helm's manifest. It stays there until it changes, because Helm 3 cannot roll back to an object that the manifest lost. */}}
{{- define "ml-platform.ownCrdAction" -}}
{{- $root := first . }}
{{- $live := last . }}
{{- $text := include (print "ml-platform.crd." (index . 1).name) $root }}
{{- $digest := get $live.metadata.annotations "dunnage.dev/digest" }}
{{- if eq $digest (sha256sum $text) -}}
current
{{- else if not ($root.Values.hooks).enabled -}}
render
{{- else if $digest -}}
apply
{{- else }}
{{- $spec := (fromYaml $text).spec }}
{{- $converts := eq (dig "conversion" "strategy" "None" $spec) (dig "conversion" "strategy" "None" $live.spec) }}
{{- ternary "render" "apply" (and $converts (eq (toJson $spec.versions) (toJson $live.spec.versions))) }}
{{- end }}
{{- end }}

{{/* (list TEXT MAP): a CRD's YAML with further annotations. */}}
{{- define "ml-platform.annotateCrd" -}}
{{- $lines := include "ml-platform.entries" (list (last .)) | indent 4 }}
{{- first . | replace "\n  annotations:\n" (printf "\n  annotations:\n%s\n" $lines) }}
{{- end }}

{{/* (list NAMESPACE RELEASE): "true" if that release has a marker. A CRD that was kept names a release that has none. */}}
{{- define "ml-platform.isInstalled" -}}
{{- if and (first .) (last .) }}
{{- $name := printf "dunnage-%s" (last .) }}
{{- if or (lookup "v1" "ConfigMap" (first .) $name) (lookup "v1" "ConfigMap" (first .) (print $name ".ml-platform")) }}true{{ end }}
{{- end }}
{{- end }}

{{/* (list $ GROUP/VERSION/KIND): annotations for a resource of the package's own kind. Helm cannot create one before its
CRD exists. Until then it is a hook that the next upgrade adopts. */}}
{{- define "ml-platform.untilServed" -}}
{{- $root := first . }}
{{- $kind := last . }}
{{- if and (not ($root.Capabilities.APIVersions.Has $kind)) (include "ml-platform.seesCluster" $root) }}
{{- range $root.Capabilities.APIVersions }}
{{- if and (eq (base .) (base $kind)) (eq (dir (dir .)) (dir (dir $kind))) }}
{{- fail (printf "The chart has a resource of %s, a version that the cluster does not serve yet, and Helm could only replace it. Use `dunnage upgrade`, which applies the CRD first." $kind) }}
{{- end }}
{{- end }}
helm.sh/hook: post-install,post-upgrade
meta.helm.sh/release-name: {{ $root.Release.Name | quote }}
meta.helm.sh/release-namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
{{- end }}
