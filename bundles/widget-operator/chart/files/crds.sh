#!/bin/sh
# Applies the chart's CRDs before an install or upgrade. They are kept out of Helm's manifest, because a rollback or a
# sync applies a manifest as it is, and an old schema drops newer fields.
# The Job sets VERSION, CHECKED (whether the chart could see the cluster), and CRDS: name, policy, scope, versions.
# shellcheck source=common.sh
. /hook/common.sh

# Not Helm's own name, so that Helm 4 conflicts instead of applying an older revision's CRD.
MANAGER=helm-hook
# shellcheck disable=SC2016
LIVE='{{define "crd"}}{{with .metadata}}{{.name}} {{if .deletionTimestamp}}deleting{{else}}live{{end}}
{{- with .labels}} {{or (index . "dunnage.dev/package") "-"}}{{else}} -{{end}}
{{- with .annotations}} {{or (index . "dunnage.dev/version") "0.0.0-0" | urlquery}} {{or (index . "meta.helm.sh/release-namespace") "-" | urlquery}}/{{or (index . "meta.helm.sh/release-name") "-" | urlquery}}{{else}} 0.0.0-0 -/-{{end}}{{end}}
{{- with .spec}} {{.scope}} -{{range .versions}}{{if .served}},{{.name}}{{end}}{{end}}{{end}}
{{end}}{{if .items}}{{range .items}}{{template "crd" .}}{{end}}{{else if .spec}}{{template "crd" .}}{{end}}'

main() {
  if [ "$CHECKED" != true ]; then
    creator=$(hook_creator)
    case $creator in
    argocd*) ;;
    *) do_nothing "This hook was applied by $creator, which applies the chart's CRDs itself." ;;
    esac
  fi
  echo "$CRDS" | awk NF >wanted
  cut -d' ' -f1 wanted | xargs kubectl get crd --ignore-not-found -o "go-template=$LIVE" >live
  # All are judged before one is changed.
  : >chosen
  while read -r crd policy scope versions; do choose; done <wanted
  while read -r crd; do apply_crd; done <chosen
  while read -r crd; do await_crd; done <chosen
}

# Whether the semver $1 is above $2. A release sorts after its pre-releases.
is_above() {
  set -- "${1%%[+%]*}" "${2%%[+%]*}"
  top=$(printf '%s\n' "$1" "$2" | awk '{ print $0 ($0 ~ /-/ ? "" : "-~"), $0 }' | sort -V | tail -n 1)
  [ "$1" != "$2" ] && [ "${top#* }" = "$1" ]
}

# Adds $crd to `chosen`, leaves it, or fails. The chart's README has the table.
choose() {
  if ! awk -v crd="$crd" '$1 == crd { print; found = 1 } END { exit !found }' live >one; then
    echo "$crd" >>chosen
    return 0
  fi
  read -r _ state live_package live_version owner live_scope served <one
  lacking=$(echo "$versions" | tr , '\n' | awk -v served="$served," '!index(served, "," $0 ",")' | xargs)
  if [ "$state" = deleting ]; then
    fail "The CRD $crd is being deleted. Try again once it is gone; \`kubectl get $crd -A\` shows what holds it."
  elif [ "$live_scope" != "$scope" ]; then
    fail "The CRD $crd has the scope $live_scope, and this chart needs $scope. Move its resources, then delete that CRD."
  elif [ "$live_package" != "$PACKAGE" ]; then
    if [ "$policy" = adopt ] || [ "$owner" = "$NAMESPACE/$RELEASE" ]; then
      echo "$crd" >>chosen
      case $owner in -/- | "$NAMESPACE/$RELEASE") ;; *)
        echo "Taking $crd from the release $owner. \`helm uninstall\` of that release may delete it: use \`dunnage uninstall\`."
        ;;
      esac
    else
      leave "is someone else's" "set crds.policy=adopt"
    fi
  elif is_above "$live_version" "$VERSION"; then
    leave "is from a newer $PACKAGE" "install version $live_version or later"
  elif is_above "$VERSION" "$live_version" || [ "$CHECKED" = true ] || [ "$owner" = -/- ] || [ "$owner" = "$NAMESPACE/$RELEASE" ]; then
    echo "$crd" >>chosen
  else
    leave "is kept current by the release $owner" "upgrade that release"
  fi
}

# leave WHY REMEDY
leave() {
  if [ -n "$lacking" ]; then fail "The CRD $crd $1, and does not serve $lacking. To go on, $2."; fi
  echo "Left the CRD $crd as it is: it $1."
}

apply_crd() {
  : >crd.yaml
  part=0
  while [ -f "/hook/$crd.$part" ]; do
    cat "/hook/$crd.$part" >>crd.yaml
    part=$((part + 1))
  done
  kubectl apply --server-side --force-conflicts --validate=false --field-manager=$MANAGER -f crd.yaml --show-managed-fields \
    -o 'jsonpath={range .metadata.managedFields[*]}{.manager}/{.operation}/{.subresource}{"\n"}{end}' >managers
  # What an earlier manager still held could not be removed by a later version.
  removals=$(awk -v ours="$MANAGER/Apply/" '$0 != ours && !/\/status$/ {
    patch = "{\"op\":\"remove\",\"path\":\"/metadata/managedFields/" NR - 1 "\"}" (patch ? "," patch : "")
  } END { print patch }' managers)
  if [ -n "$removals" ]; then
    kubectl patch crd "$crd" --type json -p "[$removals]" >/dev/null
    # A revision that holds CRDs may have saved a copy for its rollback, which is now out of date.
    tolerant delete configmap "dunnage-$RELEASE-$crd" -n "$NAMESPACE" --wait=false
  fi
  echo "Applied the CRD $crd."
}

await_crd() {
  since=$(date +%s)
  until [ "$(kubectl get crd "$crd" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}' 2>error)" = True ]; do
    if [ $(($(date +%s) - since)) -ge "$PATIENCE" ]; then
      fail "The CRD $crd is not established. See why with: kubectl describe crd $crd"
    fi
    sleep 1
  done
}

main
