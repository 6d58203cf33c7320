# shellcheck shell=sh
# Why the delete hook runs. It also runs when nobody wants the data gone: as an ordinary Job under tools that know no
# hooks, when Helm undoes an install, and when a GitOps controller renames, repairs or lets go of a release.
# The Job sets UNDER_ARGO_CD and IS_FIRST_REVISION.

# Ends the hook unless the release is being removed for good. Sets UNDOING, and BEGAN if Helm has a record.
read_occasion() {
  UNDOING=false BEGAN=
  creator=$(hook_creator)
  case $creator in argocd*)
    if [ "$UNDER_ARGO_CD" = true ]; then return 0; fi
    do_nothing "Nothing was deleted: Argo CD runs this hook also when an Application is deleted without its resources." \
      "Set ${VALUES-}uninstall.underArgoCD=true to have it delete the release's resources and CRDs either way."
    ;;
  esac
  for driver in secrets configmaps; do
    kubectl get "$driver" -n "$NAMESPACE" -l "owner=helm,name=$RELEASE" \
      -o 'jsonpath={range .items[*]}{.metadata.creationTimestamp} {.metadata.name} {.metadata.labels.status}{"\n"}{end}' >records
    record=$(awk '$3 == "uninstalling" { print $2 }' records | sort -V | tail -n 1)
    if [ -n "$record" ]; then break; fi
  done
  if [ -z "$record" ]; then
    do_nothing "Nothing was deleted: Helm has no record in $NAMESPACE that it is uninstalling $RELEASE."
  fi
  BEGAN=$(sort records | awk 'NR == 1 { print $1 }')
  respect_flux
  if [ "$IS_FIRST_REVISION" = true ] && ! install_succeeded; then
    echo "The install never succeeded, so only what it created is removed. Custom resources stay."
    UNDOING=true
  fi
}

# Flux uninstalls alike for a deleted HelmRelease, a renamed one and a failed one. Only the first is for good.
respect_flux() {
  tolerant get configmap "$MARKER" -n "$NAMESPACE" \
    -o 'jsonpath={.metadata.labels.helm\.toolkit\.fluxcd\.io/name} {.metadata.labels.helm\.toolkit\.fluxcd\.io/namespace}{"\n"}' >flux
  read -r name place <flux || true
  state=
  if [ -n "$name" ]; then
    state=$(tolerant get helmreleases.helm.toolkit.fluxcd.io "$name" -n "$place" \
      -o 'go-template={{if .metadata.deletionTimestamp}}deleting{{else}}live{{end}}') || state=unknown
  fi
  case $state/$creator in
  deleting/*) ;;
  live/* | unknown/* | /helm-controller)
    do_nothing "Nothing was deleted: Flux manages this release, and its HelmRelease is not seen to be deleted."
    ;;
  esac
}

# read_record NAME: writes record.json.
read_record() {
  kubectl get "$driver" "$1" -n "$NAMESPACE" -o 'jsonpath={.data.release}' >encoded || fail "Cannot read Helm's record."
  if [ "$driver" = secrets ]; then base64 -d encoded; else cat encoded; fi | base64 -d | gunzip >record.json
}

# The chart's last post-install hook has this weight, and Helm records how it ended.
install_succeeded() {
  read_record "$record"
  tr '{' '\n' <record.json | grep -qF '"phase":"Succeeded"},"weight":1000000000'
}
