#!/bin/sh
# Runs before a rollback to a revision that has CRDS in its manifest, which Helm would apply as they were then.
# shellcheck source=common.sh
. /hook/common.sh

for crd in $CRDS; do
  digest=$(tolerant get crd "$crd" -o 'jsonpath={.metadata.annotations.dunnage\.dev/digest}')
  if [ -n "$digest" ]; then
    # Helm would leave this revision pending, which blocks every later command.
    kubectl delete secrets -n "$NAMESPACE" -l "owner=helm,name=$RELEASE,status=pending-rollback" --wait=false >/dev/null
    fail "The CRD $crd has changed since that revision, and its old schema could drop data. Nothing was changed." \
      "To go back and leave the CRD as it is, run: dunnage rollback $RELEASE -n $NAMESPACE" \
      "Or use \`helm upgrade\` with the earlier chart."
  fi
done
