{{/* The CRDs that the spec knows, with what an uninstall does. */}}
{{- define "[[ chart ]].crdTable" }}
[[ crd_table ]]
{{- end }}

{{/* Where the chart's CRDs come from. `route` leads through .Subcharts. Each has a `template`, a `file` that was in a
crds/ folder, or the `crds` of a file that still is. */}}
{{- define "[[ chart ]].sources" }}
[[ sources ]]
{{- end }}

{{/* Sets .Subcharts.dunnage.crds: each CRD that these values give, and then the others that the spec knows. */}}
{{- define "[[ chart ]].gather" }}
{{- $root := .Subcharts.dunnage }}
{{- $crds := list }}
{{- $names := list }}
{{- range $source := include "[[ chart ]].sources" . | fromYamlArray }}
{{- $chart := $ }}
{{- $folder := dir $.Template.BasePath }}
{{- range $source.route }}
{{- $chart = get ($chart.Subcharts | default dict) . | default dict }}
{{- $folder = print $folder "/charts/" . }}
{{- end }}
{{- $output := dict "documents" list }}
{{- if not $chart }}
{{- else if $source.template }}
{{- include "[[ chart ]].render" (list $chart $source.template (print $folder "/templates")) }}
{{- $output = get $chart.dunnageOutput $source.template }}
{{- else if $source.file }}
{{- include "[[ chart ]].split" (list $output ($root.Files.Get $source.file)) }}
{{- else }}
{{- range $source.crds }}{{ $_ := set $output "documents" (append $output.documents (dict "crd" .)) }}{{ end }}
{{- end }}
{{- range $output.documents }}
{{- if and .crd (not (has .crd.name $names)) }}
{{- include "[[ chart ]].decide" (list $root .crd $source) }}
{{- $_ := set .crd "isPlaced" (and (not $source.route) (hasKey $source "template")) }}
{{- $crds = append $crds .crd }}
{{- $names = append $names .crd.name }}
{{- end }}
{{- end }}
{{- end }}
{{- $known := dict }}
{{- range include "[[ chart ]].crdTable" . | fromYamlArray }}
{{- $_ := set $known .name . }}
{{- if not (has .name $names) }}{{ $crds = append $crds (merge (dict "policy" "skip" "action" "leave") .) }}{{ end }}
{{- end }}
{{- range $crd := $crds }}
{{- $settings := get $known $crd.name | default dict }}
{{- $override := get ($root.Values.crds.overrides | default dict) $crd.name | default dict }}
{{- $_ := set $crd "isKnown" (hasKey $known $crd.name) }}
{{- $_ := set $crd "isDrained" (not (empty (or $settings.isReconciled $override.onUninstall))) }}
{{- $_ := set $crd "onUninstall" (coalesce $override.onUninstall $settings.onUninstall "delete") }}
{{- $_ := set $crd "order" (ternary $override.order $settings.order (hasKey $override "order") | int) }}
{{- $_ := set $crd "finalizers" ($settings.finalizers | default list) }}
{{- end }}
{{- $_ := set $root "crds" $crds }}
{{- end }}

{{/* (list ROOT CRD SOURCE): sets the CRD's policy, and one of these actions.
  render   It is in the manifest, as the chart's author had it.
  apply    It is to be adopted, or was, or its author has it in a crds/ folder, where no rollback reached it. A hook
           applies it.
  current  That hook applied it, as this chart has it.
  leave    It is another's, newer than this chart's, skipped, or left to Helm in a crds/ folder. */}}
{{- define "[[ chart ]].decide" }}
{{- $root := first . }}
{{- $crd := index . 1 }}
{{- $source := last . }}
{{- if not (hasKey $crd "action") }}
{{- $override := get ($root.Values.crds.overrides | default dict) $crd.name | default dict }}
{{- $_ := set $crd "policy" (coalesce $override.policy $root.Values.crds.policy "auto") }}
{{- $_ := set $crd "hasPolicy" (not (empty $source.hasPolicy)) }}
{{- $_ := set $crd "fromFolder" (not (empty $source.fromFolder)) }}
{{- if $crd.text }}
{{- $_ := set $crd "digest" (print "[[ version ]]" $crd.text | sha256sum) }}
{{- $_ := set $crd "action" (include "[[ chart ]].crdAction" (list $root $crd)) }}
{{- else }}
{{- $_ := set $crd "action" "leave" }}
{{- end }}
{{- end }}
{{- end }}

{{/* (list ROOT CRD): "true" if the release's current manifest may hold it. Helm deletes what a manifest loses. */}}
{{- define "[[ chart ]].mayBeHeld" }}
{{- $root := first . }}
{{- $crd := last . }}
{{- if $root.Release.IsUpgrade }}
{{- if not (hasKey $root "marker") }}
{{- $_ := set $root "marker" (lookup "v1" "ConfigMap" $root.Release.Namespace (print "dunnage-" $root.Release.Name)) }}
{{- end }}
{{- $held := dig "data" "holds" "?" $root.marker }}
{{- if or (has $crd.name (splitList "," $held)) (and (eq $held "?") (not $crd.fromFolder)) }}true{{ end }}
{{- end }}
{{- end }}

{{/* (list NAMESPACE RELEASE CRD): "true" if that release has it in its manifest, whose rollback would undo a change. */}}
{{- define "[[ chart ]].isHeldByAnother" }}
{{- if and (first .) (index . 1) }}
{{- $marker := lookup "v1" "ConfigMap" (first .) (print "dunnage-" (index . 1)) }}
{{- if has (last .) (splitList "," (dig "data" "holds" "" $marker)) }}true{{ end }}
{{- end }}
{{- end }}

{{- define "[[ chart ]].crdAction" -}}
{{- $root := first . }}
{{- $crd := last . }}
{{- $skips := eq $crd.policy "skip" }}
{{- $mayBeHeld := include "[[ chart ]].mayBeHeld" . }}
{{- /* Whoever skips CRDs may lack the right to read them. */}}
{{- $live := dict }}
{{- if or (not $skips) (and $mayBeHeld (ne (toString $root.Values.crds.checkSkipped) "false")) }}
{{- $live = lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.name }}
{{- end }}
{{- $labels := dig "metadata" "labels" dict $live }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $ownerName := get $annotations "meta.helm.sh/release-name" }}
{{- $ownerNamespace := get $annotations "meta.helm.sh/release-namespace" }}
{{- $owner := ternary (printf "the Helm release %s/%s" $ownerNamespace $ownerName) "something outside Helm's records" (ne $ownerName "") }}
{{- $mine := and (eq $ownerName $root.Release.Name) (eq $ownerNamespace $root.Release.Namespace) (eq (get $labels "app.kubernetes.io/managed-by") "Helm") }}
{{- $ours := eq (get $labels "dunnage.dev/package") "[[ package ]]" }}
{{- $age := -1 }}
{{- if $ours }}
{{- $age = (semver (get $annotations "dunnage.dev/version" | default "0.0.0-0")).Compare (semver "[[ version ]]") }}
{{- end }}
{{- $lacking := $crd.versions }}
{{- range dig "spec" "versions" list $live }}
{{- if .served }}{{ $lacking = without $lacking .name }}{{ end }}
{{- end }}
{{- $digest := get $annotations "dunnage.dev/digest" }}
{{- $atRisk := and $live (or $mine $mayBeHeld) (ne (get $annotations "helm.sh/resource-policy") "keep") }}
{{- $_ := set $crd "absent" (and (not $skips) (empty $live)) }}
{{- $_ := set $crd "isOurs" $ours }}
{{- if and $skips $atRisk }}
{{- fail (printf "Helm might delete the CRD %s with all its resources, because this release may hold it and is to skip it. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" $crd.name $crd.name) }}
{{- else if $skips -}}
leave
{{- else if and (not $live) $crd.fromFolder $root.Values.hooks.enabled (include "[[ chart ]].seesCluster" $root) -}}
apply
{{- else if or (not $live) (and $mine $atRisk) (and $mine (not $digest) (le $age 0)) -}}
render
{{- else if $live.metadata.deletionTimestamp }}
{{- fail (printf "The CRD %s is being deleted. Try again once it is gone; `kubectl get %s -A` shows what holds it." $crd.name $crd.name) }}
{{- else if ne $live.spec.scope $crd.scope }}
{{- fail (printf "The CRD %s, installed by %s, has the scope %s, and this chart needs %s. A scope cannot change: move its resources, then delete that CRD." $crd.name $owner $live.spec.scope $crd.scope) }}
{{- else if and $mine (le $age 0) }}
{{- ternary "current" "apply" (eq $digest $crd.digest) }}
{{- else if and (lt $age 0) (or (eq $crd.policy "adopt") (and $ours (not (include "[[ chart ]].isHeldByAnother" (list $ownerNamespace $ownerName $crd.name))))) -}}
apply
{{- else if $atRisk -}}
render
{{- else if and $lacking (gt $age 0) }}
{{- fail (printf "The CRD %s is from a newer [[ package ]], and does not serve %s. Install version %s or later." $crd.name (join ", " $lacking) (get $annotations "dunnage.dev/version")) }}
{{- else if $lacking }}
{{- fail (printf "The CRD %s, installed by %s, does not serve %s. Upgrade it there, or take it over with --set dunnage.crds.policy=adopt." $crd.name $owner (join ", " $lacking)) }}
{{- else -}}
leave
{{- end }}
{{- end }}
