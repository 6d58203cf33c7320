# shellcheck shell=sh
# Shared by the hooks. The Job sets HOOK, RELEASE, NAMESPACE, PACKAGE and PATIENCE.
: "${HOOK:?} ${RELEASE:?} ${NAMESPACE:?} ${PACKAGE:?} ${PATIENCE:?}"
set -euf
PATH=$PATH:/tools
cd /tmp

# The first process of a container ignores a signal that it has no handler for.
trap 'echo "Stopped. It is safe to try again."; exit 143' TERM

fail() {
  printf '%s\n' "$@"
  exit 1
}

do_nothing() {
  printf '%s\n' "$@"
  exit 0
}

# As kubectl, but what is already gone is no error.
tolerant() {
  if kubectl "$@" 2>error; then return 0; fi
  if grep -qE "\(NotFound\)|doesn't have a resource type" error; then return 0; fi
  cat error >&2
  return 1
}

# The field manager that created this hook.
hook_creator() {
  kubectl get configmap "$HOOK" -n "$NAMESPACE" --show-managed-fields -o 'jsonpath={.metadata.managedFields[0].manager}'
}
