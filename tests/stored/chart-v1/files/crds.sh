#!/bin/sh
# Writes the CRDS that Helm cannot: STEP is `claim` before an install, and `save` and `restore` around a rollback.
# shellcheck source=common.sh
. /hook/common.sh

# Applies as Helm and drops the other field managers, or Helm 4's next upgrade would conflict with them.
apply_crd() {
  kubectl apply --server-side --force-conflicts --field-manager=helm -f "$2"
  kubectl get crd "$1" --show-managed-fields \
    -o 'jsonpath={range .metadata.managedFields[*]}{.manager}/{.operation}/{.subresource}{"\n"}{end}' >managers
  removals=$(awk '$0 != "helm/Apply/" && !/\/status$/ {
    patch = "{\"op\":\"remove\",\"path\":\"/metadata/managedFields/" NR - 1 "\"}" (patch ? "," patch : "")
  } END { print patch }' managers)
  if [ -n "$removals" ]; then kubectl patch crd "$1" --type json -p "[$removals]"; fi
}

# Whether the semver $1 is above $2. A release sorts after its pre-releases.
is_above() {
  top=$(printf '%s\n' "$1" "$2" | awk '{ v = $0; sub(/\+.*/, "", v); if (v !~ /-/) v = v "-~"; print v, $0 }' | sort -V | tail -n 1)
  [ "$1" != "$2" ] && [ "${top#* }" = "$1" ]
}

for crd in $CRDS; do
  stash=dunnage-$RELEASE-$crd
  case $STEP in
  claim)
    apply_crd "$crd" "/hook/$crd.json"
    ;;
  save)
    live=$(tolerant get crd "$crd" -o 'jsonpath={.metadata.annotations.dunnage\.dev/version}')
    # A stash from a rollback that failed holds the CRD as it was before that one.
    stashed=$(tolerant get configmap "$stash" -n "$NAMESPACE" -o name)
    if [ -z "$live" ] || [ -n "$stashed" ] || is_above "$VERSION" "$live"; then continue; fi
    labels=$(kubectl get crd "$crd" -o 'jsonpath={.metadata.labels}')
    annotations=$(kubectl get crd "$crd" -o 'jsonpath={.metadata.annotations}')
    spec=$(kubectl get crd "$crd" -o 'jsonpath={.spec}')
    printf '{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"%s","labels":%s,"annotations":%s},"spec":%s}' \
      "$crd" "$labels" "$annotations" "$spec" | gzip >crd.gz
    kubectl create configmap "$stash" -n "$NAMESPACE" --from-file=crd=crd.gz
    ;;
  restore)
    tolerant get configmap "$stash" -n "$NAMESPACE" -o 'jsonpath={.binaryData.crd}' >encoded
    if [ ! -s encoded ]; then continue; fi
    base64 -d encoded | gunzip >crd.json
    apply_crd "$crd" crd.json
    kubectl delete configmap "$stash" -n "$NAMESPACE" --wait=false
    ;;
  esac
done
