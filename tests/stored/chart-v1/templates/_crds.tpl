{{/* The package's CRDs, in the order of draining. */}}
{{- define "zqstored.crdTable" }}
- name: widgets.zqstored.test
  kind: Widget
  scope: Namespaced
  versions:
    - v1
  onUninstall: delete
  order: 0
  finalizers:
    - example.com/cleanup
  shipped: true
{{- end }}

{{/* Sets $.crds, once a render: the table, with each CRD's policy and one of these actions.
  render  It is absent or this release's, so it is in the manifest.
  claim   Helm would refuse it as another's, so a hook takes it over; from then on it is this release's.
  leave   It is another's, or newer than this chart's.
A CRD that drops out of the manifest stays in the cluster, because it carries helm.sh/resource-policy: keep. */}}
{{- define "zqstored.resolveCrds" }}
{{- if not (hasKey . "crds") }}
{{- $crds := include "zqstored.crdTable" . | fromYamlArray }}
{{- range $crd := $crds }}
{{- $override := index ($.Values.crds.overrides | default dict) $crd.name | default dict }}
{{- $_ := set $crd "policy" ($override.policy | default $.Values.crds.policy) }}
{{- $_ := set $crd "onUninstall" ($override.onUninstall | default $crd.onUninstall) }}
{{- $_ := set $crd "order" (ternary $override.order $crd.order (hasKey $override "order") | int) }}
{{- $_ := set $crd "action" (include "zqstored.crdAction" (list $ $crd)) }}
{{- end }}
{{- $_ := set . "crds" $crds }}
{{- end }}
{{- end }}

{{- define "zqstored.crdAction" -}}
{{- $root := first . }}
{{- $crd := last . }}
{{- if eq $crd.policy "skip" -}}
leave
{{- else }}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.name }}
{{- $labels := dig "metadata" "labels" dict $live }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $ownerName := get $annotations "meta.helm.sh/release-name" }}
{{- $ownerNamespace := get $annotations "meta.helm.sh/release-namespace" }}
{{- $mine := and (eq $ownerName $root.Release.Name) (eq $ownerNamespace $root.Release.Namespace) (eq (get $labels "app.kubernetes.io/managed-by") "Helm") }}
{{- $ours := eq (get $labels "dunnage.dev/package") "zqstored" }}
{{- $age := -1 }}
{{- if $ours }}
{{- $age = (semver (get $annotations "dunnage.dev/version" | default "0.0.0-0")).Compare (semver $root.Chart.Version) }}
{{- end }}
{{- $owner := ternary (printf "the Helm release %s/%s" $ownerNamespace $ownerName) "something outside Helm" (ne $ownerName "") }}
{{- $lacking := $crd.versions }}
{{- range dig "spec" "versions" list $live }}
{{- if .served }}{{ $lacking = without $lacking .name }}{{ end }}
{{- end }}
{{- if not $live -}}
render
{{- else if $live.metadata.deletionTimestamp }}
{{- fail (printf "The CRD %s is being deleted. Try again once it is gone; `kubectl get %s -A` shows what holds it." $crd.name $crd.name) }}
{{- else if ne $live.spec.scope $crd.scope }}
{{- fail (printf "The CRD %s, installed by %s, has the scope %s, and this chart needs %s. A scope cannot change: move its resources, then delete that CRD." $crd.name $owner $live.spec.scope $crd.scope) }}
{{- else if not $crd.shipped }}
{{- if $lacking }}
{{- fail (printf "The CRD %s does not serve %s. Upgrade the CRD charts first." $crd.name (join ", " $lacking)) }}
{{- end -}}
leave
{{- else if and (le $age 0) $mine -}}
render
{{- else if and (lt $age 0) (or $ours (eq $crd.policy "adopt")) -}}
claim
{{- else if and (eq $age 0) (not (include "zqstored.isInstalled" (list $ownerNamespace $ownerName))) -}}
claim
{{- else if and $lacking $ours }}
{{- fail (printf "The CRD %s is from a newer zqstored, and does not serve %s. Install version %s or later." $crd.name (join ", " $lacking) (get $annotations "dunnage.dev/version")) }}
{{- else if $lacking }}
{{- fail (printf "The CRD %s, installed by %s, does not serve %s. Upgrade it there, or take it over with --set crds.policy=adopt." $crd.name $owner (join ", " $lacking)) }}
{{- else -}}
leave
{{- end }}
{{- end }}
{{- end }}

{{/* (list NAMESPACE RELEASE): "true" if that release has a marker. A CRD that was kept names a release that has none. */}}
{{- define "zqstored.isInstalled" -}}
{{- if and (first .) (last .) }}
{{- if lookup "v1" "ConfigMap" (first .) (printf "dunnage-%s" (last .)) }}true{{ end }}
{{- end }}
{{- end }}
