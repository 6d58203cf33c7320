#!/bin/sh
# Runs before Helm removes the release: drains its custom resources while the operator still runs, stops the
# operator, then removes its operands and the CRDs that nothing needs. It is safe to run again at any point.
# Settings come from the release's marker. The Job sets WORKLOADS, WEBHOOKS, GRANTS_ACCESS and NEW_CRDS.
# shellcheck source=common.sh
. /hook/common.sh
# shellcheck source=occasion.sh
. /hook/occasion.sh
# shellcheck source=inventory.sh
. /hook/inventory.sh

MARKER=${MARKER:-dunnage-$RELEASE}

main() {
  read_occasion
  read_marker
  if [ -f /hook/kept.sh ]; then
    # shellcheck source=/dev/null
    . /hook/kept.sh
    adapt_to_kept_chart
  fi
  # Two uninstalls at once must not each leave a shared namespace to the other.
  set_state leaving
  # For as long as its operator runs, a release whose uninstall fails still watches its namespaces.
  trap 'set_state active' EXIT
  read_other_releases
  take_inventory all
  refuse_if_unsafe
  keep_keys
  detach_kept
  cut -d' ' -f6 resources | sort -nu >orders
  while read -r order; do remove_until_gone resources "$order"; done <orders
  trap - EXIT
  stop_operator
  remove_until_gone operands 0
  for crd in $(echo "$MANAGES" | tr , ' '); do tolerant delete configmap "dunnage-$RELEASE-$crd" -n "$NAMESPACE" --wait=false; done
  # Marked before looking at the others, so that of two uninstalls at once at least one sees itself as the last.
  set_state 'done'
  read_other_releases
  remove_crds
  say_what_is_left
  echo "Done."
}

set_state() {
  kubectl annotate configmap "$MARKER" -n "$NAMESPACE" --overwrite "dunnage.dev/state=$1" >/dev/null
}

# show PATTERN: names the objects of the plan whose verdict matches.
show() {
  awk -v wanted="^($1)\$" '$1 ~ wanted && ++count <= 20 {
    finalizers = $14
    sub(/^-,?/, "", finalizers)
    print "  " $3 " " ($9 == "-" ? "" : $9 "/") $10 (finalizers ? " (finalizers: " finalizers ")" : "")
  } END { if (count > 20) print "  and " count - 20 " more" }' "${2:-plan}"
}

say_what_is_left() {
  awk '$2 == "resources" || $2 == "operands"' plan | cat - spared >left
  if [ -z "$(show 'keep|detach' left)" ]; then return 0; fi
  echo "These were left. \`dunnage verify $RELEASE -n $NAMESPACE --chart CHART\` gives the reason for each:"
  show 'keep|detach' left
}

refuse() {
  fail "$@" "Nothing was deleted. Afterwards, run the uninstall again."
}

setting() {
  echo "  kubectl patch configmap $MARKER -n $NAMESPACE -p '{\"data\":{\"$1\":\"$2\"}}'"
}

operator_is_ready() {
  if [ -z "$WORKLOADS" ]; then return 1; fi
  ready=$(tolerant get "${WORKLOADS%% *}" -n "$NAMESPACE" -o 'jsonpath={.status.readyReplicas}{.status.numberReady}')
  [ "${ready:-0}" -gt 0 ]
}

# The releases that have the CRDs' roles from this one alone.
tenants() {
  awk -v mine="$MANAGES" '
    { line[NR] = $1 "/" $2; uses[NR] = "," $6 ","; managed = managed "," $7 "," }
    END {
      for (n = 1; n <= NR; n++) for (i = split(mine, crds, ","); i > 0; i--) {
        if (index(uses[n], "," crds[i] ",") && !index(managed, "," crds[i] ",")) { print "  " line[n]; break }
      }
    }' others
}

refuse_if_unsafe() {
  if [ "$GRANTS_ACCESS/$UNDOING" = true/false ] && [ "$ELSEWHERE" != delete ] && [ -n "$(tenants)" ]; then
    refuse "These releases use the CRDs, and their namespaces would lose the roles that give access to them:" "$(tenants)" \
      "Uninstall them first, keep the roles with \`dunnage uninstall --elsewhere keep\`, or let the roles go:" \
      "$(setting elsewhere delete)"
  fi
  # Older resources do not stand in the way of undoing an install that never came up.
  if grep -q '^block ' plan || { grep -q '^block-older ' plan && operator_is_ready; }; then
    refuse "These resources block the uninstall:" "$(show 'block|block-older')" \
      "Remove them with \`kubectl delete\`, or change block to keep or delete in:" "  kubectl edit configmap $MARKER -n $NAMESPACE"
  fi
  if grep -q '^elsewhere ' plan; then
    refuse "These resources are outside the namespace $NAMESPACE, and may be other teams':" "$(show elsewhere)" \
      "\`dunnage uninstall\` would save them first. Or choose to keep or to delete them (${VALUES-}uninstall.elsewhere):" \
      "$(setting elsewhere keep)" "$(setting elsewhere delete)"
  fi
  if grep -q '^stranded ' plan; then
    refuse "These resources have finalizers that nothing may handle once the operator is gone, and their CRD is someone else's:" \
      "$(show stranded)" "Choose to delete or to keep them:" "$(setting stranded delete)" "$(setting stranded keep)"
  fi
  if grep -q '^claim ' plan; then
    refuse "These PersistentVolumeClaims would be deleted with what owns them:" "$(show claim)" \
      "Choose to keep or to delete them:" "$(setting volumes keep)" "$(setting volumes delete)"
  fi
  if grep -q '^holder ' plan; then
    refuse "These would be deleted, with all that they hold, along with the custom resources that own them:" "$(show holder)" \
      "To keep them, remove their ownerReferences, or use \`dunnage uninstall\`. To have them deleted, delete their owners yourself."
  fi
  if grep -q '^unseen ' plan; then
    refuse "These hold data, and have owners that this hook may not read, so they might be deleted with the release's custom resources:" \
      "$(show unseen)" "Use \`dunnage uninstall\`, which sees that far. Or accept that they may be deleted:" "$(setting volumes delete)"
  fi
  awk '$1 == "take" && $2 == "resources" && $14 != "-"' plan >finalized
  since=$(date +%s)
  while [ -s finalized ] && ! operator_is_ready; do
    if [ $(($(date +%s) - since)) -ge $((PATIENCE / 3)) ]; then
      refuse "The operator ${WORKLOADS%% *} is not ready, so nothing would run the finalizers of:" "$(show take finalized)" \
        "Fix it (kubectl describe ${WORKLOADS%% *} -n $NAMESPACE), or give up that cleanup for each:" \
        "  kubectl patch RESOURCE NAME -n NAMESPACE --type merge -p '{\"metadata\":{\"finalizers\":null}}'"
    fi
    sleep 1
  done
}

# Data is of no use without its password. The marker remembers, since a rerun may find the workloads gone.
keep_keys() {
  find_keys >keys
  if [ ! -s keys ]; then return 0; fi
  KEYS=$(echo "$KEYS" | tr , '\n' | sort -u - keys | xargs | tr ' ' ,)
  kubectl annotate configmap "$MARKER" -n "$NAMESPACE" --overwrite "dunnage.dev/keys=$KEYS" >/dev/null
  echo "Keeping the Secrets that the pods of kept volumes read: $KEYS"
  take_inventory all
}

# What is kept must not be collected as garbage when its owner goes.
detach_kept() {
  awk '$1 == "detach" && !seen[$11]++ { print $3, $9, $10, $11 }' plan >detached
  awk '$1 == "detach" && $2 != "resources" && $2 != "operands"' plan >spared
  if [ ! -s detached ]; then return 0; fi
  # A StatefulSet that deletes its claims would own them again at once.
  awk '$1 == "detach" { owners = owners $15 } $3 == "statefulsets.apps" { sets[$11] = $9 " " $10 }
    END { for (uid in sets) if (index(owners, uid)) print sets[uid] }' plan >sets
  while read -r namespace name; do
    tolerant patch statefulset "$name" -n "$namespace" --type merge -p '{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}}}'
  done <sets
  while read -r resource namespace name uid; do
    tolerant patch "$resource" "$name" -n "${namespace#-}" --type merge -p "{\"metadata\":{\"uid\":\"$uid\",\"ownerReferences\":null}}"
  done <detached
  # The change wakes the operator, which may undo it.
  sleep 3
  take_inventory all
  if grep -q '^detach ' plan; then
    refuse "These are to be kept, and the operator keeps making them dependents of what is deleted:" "$(show detach)" \
      "Use \`dunnage uninstall\`, or delete their owners without them:" "  kubectl delete RESOURCE NAME -n NAMESPACE --cascade=orphan"
  fi
}

# delete_path PATH [UID]: without a UID, PATH is a collection.
delete_path() {
  echo "{\"propagationPolicy\":\"Background\"${2:+,\"preconditions\":{\"uid\":\"$2\"\}}}" >options.json
  # A conflict means that the name is now another object's. A large collection may need several requests, or outlast its list.
  tolerant delete --raw "$1" -f options.json >/dev/null || grep -q '(Conflict)' error ||
    { [ -z "${2:-}" ] && grep -qE '\((Timeout|Expired|Gone)\)' error; }
}

# remove_until_gone ROLE ORDER: the operator sets the pace, so only a lack of progress fails.
remove_until_gone() {
  fewest=
  while :; do
    take_inventory "$1"
    awk -v role="$1" -v order="$2" '$1 == "take" && $2 == role && $4 == order' plan >pending
    left=$(wc -l <pending)
    if [ "$left" -eq 0 ]; then return 0; fi
    if [ -z "$fewest" ] || [ "$left" -lt "$fewest" ]; then
      echo "Waiting for $left $1 to go."
      fewest=$left since=$(date +%s)
    elif [ $(($(date +%s) - since)) -ge "$PATIENCE" ]; then
      fail "For $PATIENCE seconds none of these has gone:" "$(show take pending)" \
        "See what their controller says (kubectl logs ${WORKLOADS%% *} -n $NAMESPACE), or give up that cleanup for each:" \
        "  kubectl patch RESOURCE NAME -n NAMESPACE --type merge -p '{\"metadata\":{\"finalizers\":null}}'" \
        "Afterwards, run the uninstall again."
    fi
    # A whole collection goes in one request only if every member is in the plan, and only as it was listed.
    awk 'function collection(namespace,    plural) {
        plural = $3
        sub(/\..*/, "", plural)
        return ($8 ~ /\// ? "/apis/" : "/api/") $8 (namespace == "-" ? "" : "/namespaces/" namespace) "/" plural
      }
      FILENAME == "snapshots" { snapshot[$1] = $2; next }
      { path = collection($9) }
      FILENAME == "plan" { if ($1 != "take" || $2 != "resources") mixed[path]; next }
      $13 == "deleting" { next }
      path in mixed || $6 == "foreign" { print path "/" $10, $11; next }
      !sent[path]++ {
        listed = (path in snapshot) ? path : collection("-")
        print path "?resourceVersionMatch=Exact&resourceVersion=" snapshot[listed]
      }' snapshots plan pending >requests
    while read -r path uid; do delete_path "$path" "$uid"; done <requests
    if [ ! -s requests ]; then sleep 1; fi
  done
}

stop_operator() {
  # With their backend gone, these would reject the deletions that follow.
  for webhook in $WEBHOOKS; do tolerant delete "$webhook" --wait=false; done
  echo "$WORKLOADS" | awk NF >workloads
  while read -r workload _; do
    case $workload in
    daemonset/*) tolerant delete "$workload" -n "$NAMESPACE" --wait=false ;;
    *) tolerant patch "$workload" -n "$NAMESPACE" --subresource scale --type merge -p '{"spec":{"replicas":0}}' ;;
    esac
  done <workloads
  # A pod that still runs could make its operands again.
  since=$(date +%s)
  while read -r workload selector; do
    while :; do
      pods=$(kubectl get pods -n "$NAMESPACE" -l "$selector,!dunnage.dev/hook" --field-selector 'status.phase!=Failed,status.phase!=Succeeded' -o name)
      if [ -z "$pods" ]; then break; fi
      if [ $(($(date +%s) - since)) -ge "$PATIENCE" ]; then
        fail "The pods of $workload do not end:" "$pods" "See why with: kubectl describe pods -n $NAMESPACE -l $selector"
      fi
      sleep 1
    done
  done <workloads
}

remove_crds() {
  # An install that is undone takes along only the CRDs that it created.
  awk -v undoing="$UNDOING" -v created=" $NEW_CRDS " '$4 != "foreign" && (undoing != "true" || index(created, " " $1 " ")) { print $1 }' resources >removable
  if [ ! -s removable ]; then return 0; fi
  kubectl get clusterroles,roles --all-namespaces -l app.kubernetes.io/managed-by=Helm -o "go-template=$RULES" >rules
  while read -r crd; do
    tolerant get crd "$crd" -o 'jsonpath={.metadata.uid} {.spec.versions[?(@.storage==true)].name} {.spec.conversion.strategy} {.metadata.annotations.meta\.helm\.sh/release-namespace}/{.metadata.annotations.meta\.helm\.sh/release-name}{"\n"}' >definition
    read -r uid version conversion owner <definition || continue
    user=$(awk -v crd=",$crd," 'index("," $6 ",", crd) { print $1 "/" $2; exit }' others)
    user=${user:-$(other_controller "$crd")}
    new_owner=$(awk -v crd=",$crd," -v package="$PACKAGE" '$3 == package && index("," $7 ",", crd) { print $1 "/" $2; exit }' others)
    if [ -n "$new_owner" ] && [ "$owner" = "$NAMESPACE/$RELEASE" ]; then
      # Otherwise the upgrades of the release that stays would no longer reach the CRD.
      kubectl annotate crd "$crd" --overwrite "meta.helm.sh/release-namespace=${new_owner%/*}" "meta.helm.sh/release-name=${new_owner#*/}"
    fi
    first=$(kubectl get --raw "/apis/${crd#*.}/$version/${crd%%.*}?limit=1")
    if [ -n "$user" ]; then
      echo "Kept the CRD $crd: the release $user uses it."
    elif ! echo "$first" | grep -q '^{"apiVersion":"[^"]*","items":\[\],'; then
      echo "Kept the CRD $crd: resources of it remain."
      if [ "$conversion" = Webhook ]; then echo "Without its conversion webhook they can be read only as $version."; fi
    else
      delete_path "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/$crd" "$uid"
      echo "Removed the CRD $crd."
    fi
  done <removable
}

main
