#!/bin/sh
# Runs before Helm removes the release: drains its custom resources while the operator still runs, stops the
# operator, then removes its operands and the CRDs that nothing needs. It is safe to run again at any point.
# Settings come from the release's marker. The Job sets WORKLOADS, WEBHOOKS and CLUSTER_WIDE.
# shellcheck source=common.sh
. /hook/common.sh

MARKER=dunnage-$RELEASE
# One object a line; `judge_inventory` below numbers the fields. "-" stands for nothing.
# shellcheck disable=SC2016
OBJECTS='{{range .items}}{{.apiVersion}} {{with .metadata}}{{or .namespace "-"}} {{urlquery .name}} {{.uid}} {{.creationTimestamp}}
{{- if .deletionTimestamp}} deleting{{else}} live{{end}} -{{range .finalizers}},{{.}}{{end}} -{{range .ownerReferences}},{{.apiVersion}}|{{.kind}}|{{.uid}}{{end}}
{{- with .labels}} {{or (index . "app.kubernetes.io/instance") "-"}}{{else}} -{{end}}
{{- with .annotations}} {{or (index . "meta.helm.sh/release-namespace") "-" | urlquery}}/{{or (index . "meta.helm.sh/release-name") "-" | urlquery}} {{or (index . "helm.sh/resource-policy") "-" | urlquery}}{{else}} -/- -{{end}}{{end}}
{{end}}'
MARKERS='{{range .items}}{{.metadata.namespace}} {{or .data.release "-"}} {{or (index .metadata.labels "dunnage.dev/package") "-"}}
{{- with .metadata.annotations}} {{or (index . "dunnage.dev/state") "active"}}{{else}} active{{end}} {{or .data.watch "*"}} {{or .data.uses "-"}} {{or .data.manages "-"}}
{{end}}'

main() {
  read_marker
  # Two uninstalls at once must not each leave a shared namespace to the other.
  set_state leaving
  read_other_releases
  take_inventory resources operands
  refuse_if_unsafe
  detach_kept
  cut -d' ' -f6 resources | sort -nu >orders
  while read -r order; do remove_until_gone resources "$order"; done <orders
  stop_operator
  remove_until_gone operands 0
  for crd in $(echo "$MANAGES" | tr , ' '); do tolerant delete configmap "$MARKER-$crd" -n "$NAMESPACE" --wait=false; done
  # Marked before looking at the others, so that of two uninstalls at once at least one sees itself as the last.
  set_state 'done'
  read_other_releases
  remove_crds
  echo "Done."
}

read_marker() {
  tolerant get configmap "$MARKER" -n "$NAMESPACE" -o 'jsonpath={.metadata.creationTimestamp}{"\n"}{.data.watch}{"\n"}{.data.manages}{"\n"}{.data.volumes}{"\n"}{.data.older}{"\n"}{.data.stranded}{"\n"}{.data.resources}{.data.operands}' >marker
  if [ ! -s marker ]; then
    echo "The release was never fully installed, so nothing was made under it."
    exit 0
  fi
  { read -r BORN && read -r WATCH && read -r MANAGES && read -r VOLUMES && read -r OLDER && read -r STRANDED; } <marker
  awk 'NR > 6 && NF == 3' marker >operands
  awk 'NR > 6 && NF == 7' marker >declared
  # Adds whose each CRD is. Under one that came with this release (`new`), no resource can be older than the release.
  while read -r crd kind scope policy rule order finalizers; do
    ownership=foreign
    if [ "$policy" != skip ]; then
      found=$(tolerant get crd "$crd" -o 'jsonpath={.metadata.labels.dunnage\.dev/package} {.metadata.creationTimestamp}')
      if [ "${found% *}" = "$PACKAGE" ]; then
        ownership=$(awk -v made="${found#* }" -v born="$BORN" 'BEGIN { print (made >= born ? "new" : "ours") }')
      fi
    fi
    # An operator under OLM has no marker, but OLM labels its CRDs.
    if [ "$policy" != skip ] && tolerant get crd "$crd" -o 'jsonpath={.metadata.labels}' | grep -q '"operators\.coreos\.com/'; then
      echo "Kept the CRD $crd and its resources: an operator under OLM uses it." >&2
      ownership=foreign rule=keep
    fi
    echo "$crd $kind $scope $ownership $rule $order $finalizers"
  done <declared >resources
}

set_state() {
  kubectl annotate configmap "$MARKER" -n "$NAMESPACE" --overwrite "dunnage.dev/state=$1" >/dev/null
}

# Writes `others`: namespace, release, package, state, watch, uses, manages.
read_other_releases() {
  where=--namespace=$NAMESPACE
  if [ "$CLUSTER_WIDE" = true ]; then where=--all-namespaces; fi
  kubectl get configmaps "$where" -l dunnage.dev/marker -o "go-template=$MARKERS" >markers
  awk -v me="$NAMESPACE $RELEASE" '$1 " " $2 != me && $4 != "done"' markers >others
}

# list PREFIX SCOPE RESOURCE [FLAG]
list() {
  case $2/$WATCH in
  */-) places= ;;
  own/*) places=--namespace=$NAMESPACE ;;
  [Cc]luster/* | */'*') places=--all-namespaces ;;
  *) places=$(echo ",$WATCH" | sed 's/,/ --namespace=/g') ;;
  esac
  for place in $places; do
    tolerant get "$3" "$place" ${4:+"$4"} -o "go-template=$OBJECTS" >listed
    awk -v prefix="$1" '{ print prefix, $0 }' listed
  done
}

# Lists the resources, and with `operands` also what they could take with them. Writes `plan`.
take_inventory() {
  while read -r crd _ scope ownership rule order finalizers; do
    list "resources $crd $order $rule $ownership $finalizers" "$scope" "$crd"
  done <resources >inventory
  case "$*" in *operands*)
    while read -r resource scope selector; do
      case $selector in
      name:*) flag=--field-selector=metadata.name=${selector#name:} ;;
      *) flag=--selector=${selector#labels:} ;;
      esac
      list "operands $resource 0 $scope - -" "$scope" "$resource" "$flag"
    done <operands >>inventory
    ;;
  esac
  if [ "$#" -gt 1 ] && [ -s inventory ]; then
    list "link statefulsets.apps 0 - - -" watched statefulsets.apps >>inventory
    list "claim persistentvolumeclaims 0 - - -" watched persistentvolumeclaims >>inventory
  fi
  judge_inventory >plan
}

# Puts a verdict before each line of the inventory. Its fields:
#  1 role   2 resource   3 order   4 rule or scope   5 whose CRD   6 declared finalizers   7 apiVersion   8 namespace
#  9 name   10 uid   11 created   12 state   13 finalizers   14 owners   15 instance label   16 Helm release   17 policy
judge_inventory() {
  awk -v born="$BORN" -v older="$OLDER" -v volumes="$VOLUMES" -v stranded="$STRANDED" -v package="$PACKAGE" \
    -v release="$RELEASE" -v me="$NAMESPACE/$RELEASE" '
    function meets(left, right,    names, i) {
      for (i = split(left, names, ","); i > 0; i--) if (names[i] != "-" && index("," right ",", "," names[i] ",")) return 1
      return 0
    }
    function shared() {
      if ($8 == "-") return rivals
      return $4 == "own" ? ($8 in neighbour) : (("*" in watched) || ($8 in watched))
    }
    function old() { return older != "delete" && ($11 < born || ($11 == born && $5 != "new" && $4 != "own" && $16 != me)) }
    function guarded() { return old() || $17 == "keep" || ($16 != "-/-" && $16 != me) }
    # Whether there are owners, and each goes: in this plan, or one of our resources that is gone already.
    function orphaned(    owners, part, i) {
      for (i = split($14, owners, ","); i > 1; i--) {
        split(owners[i], part, "|")
        sub(/\/.*/, "", part[1])
        if (part[3] in listed ? !goes[part[3]] : !((part[1] "|" part[2]) in family)) return 0
      }
      return $14 != "-"
    }
    function judge_resource() {
      if (shared() || $4 == "keep") return "keep"
      if ($4 == "block" && $16 != me) return old() ? "block-older" : "block"
      if (guarded()) return "keep"
      if ($14 != "-") return orphaned() ? "take" : "keep"
      if ($5 != "foreign" || $16 == me || $15 == release || meets($13, $6)) return "take"
      if ($13 == "-" || stranded == "keep") return "keep"
      return stranded == "delete" ? "take" : "stranded"
    }
    function judge() {
      if ($1 == "resources") return judge_resource()
      if ($1 == "link") return orphaned() ? "follows" : "keep"
      if ($1 == "claim") return !orphaned() || volumes == "keep" || $17 == "keep" ? "keep" : (volumes == "delete" ? "follows" : "claim")
      if (shared() || guarded() || $16 == me || $2 == "namespaces") return "keep"
      if ($2 == "persistentvolumeclaims" && volumes != "delete") return "keep"
      if ($8 == "-" && ("*" in remains)) return "keep"
      if ($14 != "-") return orphaned() ? "take" : "keep"
      # An operand without an owner may serve a resource that stays.
      return $4 != "own" && ($8 in remains || "-" in remains) ? "keep" : "take"
    }
    FILENAME == "resources" { uses = uses "," $1; group = $1; sub(/^[^.]*\./, "", group); family[group "|" $2]; next }
    FILENAME == "others" {
      if ($4 != "active" || $5 == "-" || !($3 == package || meets($6, uses))) next
      rivals++
      neighbour[$1]
      for (i = split($5, names, ","); i > 0; i--) watched[names[i]]
      next
    }
    { lines[++count] = $0; listed[$10]; if ($1 != "link") judged[$10] }
    END {
      # Owners may be listed after what they own, so repeat until nothing more goes.
      do {
        changed = 0
        split("", remains)
        for (n = 1; n <= count; n++) {
          $0 = lines[n]
          if ($1 == "link" && $10 in judged) continue
          verdict[n] = judge()
          if (verdict[n] ~ /take|follows/ && !goes[$10]) changed = goes[$10] = 1
          if ($1 == "resources" && verdict[n] != "take") { remains[$8]; remains["*"] }
        }
      } while (changed)
      for (n = 1; n <= count; n++) {
        $0 = lines[n]
        if (n in verdict) print (verdict[n] == "keep" && !goes[$10] && orphaned() ? "detach" : verdict[n]), $0
      }
    }' resources others inventory
}

# show PATTERN: names the objects of the plan whose verdict matches.
show() {
  awk -v wanted="^($1)\$" '$1 ~ wanted && ++count <= 20 {
    finalizers = $14
    sub(/^-,?/, "", finalizers)
    print "  " $3 " " ($9 == "-" ? "" : $9 "/") $10 (finalizers ? " (finalizers: " finalizers ")" : "")
  } END { if (count > 20) print "  and " count - 20 " more" }' "${2:-plan}"
}

refuse() {
  set_state active
  fail "$@" "Nothing was deleted. Afterwards, run the uninstall again."
}

setting() {
  echo "  kubectl patch configmap $MARKER -n $NAMESPACE -p '{\"data\":{\"$1\":\"$2\"}}'"
}

operator_is_ready() {
  ready=$(tolerant get "${WORKLOADS%% *}" -n "$NAMESPACE" -o 'jsonpath={.status.readyReplicas}{.status.numberReady}')
  [ "${ready:-0}" -gt 0 ]
}

refuse_if_unsafe() {
  # Older resources do not stand in the way of undoing an install that never came up.
  if grep -q '^block ' plan || { grep -q '^block-older ' plan && operator_is_ready; }; then
    refuse "These resources block the uninstall:" "$(show 'block|block-older')" \
      "Remove them with \`kubectl delete\`, or change block to keep or delete in:" "  kubectl edit configmap $MARKER -n $NAMESPACE"
  fi
  if grep -q '^stranded ' plan; then
    refuse "These resources have finalizers that nothing may handle once the operator is gone, and their CRD is someone else's:" \
      "$(show stranded)" "Choose to delete or to keep them:" "$(setting stranded delete)" "$(setting stranded keep)"
  fi
  if grep -q '^claim ' plan; then
    refuse "These volume claims would go with the resources that own them:" "$(show claim)" \
      "Choose to keep or to delete them:" "$(setting volumes keep)" "$(setting volumes delete)"
  fi
  awk '$1 == "take" && $2 == "resources" && $14 != "-"' plan >finalized
  since=$(date +%s)
  while [ -s finalized ] && ! operator_is_ready; do
    if [ $(($(date +%s) - since)) -ge $((PATIENCE / 3)) ]; then
      refuse "The operator ${WORKLOADS%% *} is not ready, so nothing would run the finalizers of:" "$(show take finalized)" \
        "Mend it (kubectl describe ${WORKLOADS%% *} -n $NAMESPACE), or give up that cleanup for each:" \
        "  kubectl patch RESOURCE NAME -n NAMESPACE --type merge -p '{\"metadata\":{\"finalizers\":null}}'"
    fi
    sleep 1
  done
}

# What is kept must not be collected as garbage when its owner goes.
detach_kept() {
  awk '$1 == "detach" && !seen[$11]++ { print $3, $9, $10, $11 }' plan >detached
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
  take_inventory resources operands
  if grep -q '^detach ' plan; then
    refuse "These are to stay, and the operator keeps making them dependents of what goes:" "$(show detach)" \
      "Use \`dunnage uninstall\`, or delete their owners without them:" "  kubectl delete RESOURCE NAME -n NAMESPACE --cascade=orphan"
  fi
}

# delete_path PATH [UID]: without a UID, PATH is a collection.
delete_path() {
  echo "{\"propagationPolicy\":\"Background\"${2:+,\"preconditions\":{\"uid\":\"$2\"\}}}" >options.json
  # A conflict means that the name is now another object's.
  tolerant delete --raw "$1" -f options.json >/dev/null || grep -q '(Conflict)' error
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
    # A whole collection goes in one request only if every member is in the plan.
    awk 'function collection(    plural) {
        plural = $3
        sub(/\..*/, "", plural)
        return ($8 ~ /\// ? "/apis/" : "/api/") $8 ($9 == "-" ? "" : "/namespaces/" $9) "/" plural
      }
      FILENAME == "plan" { if ($1 != "take" || $2 != "resources") mixed[collection()]; next }
      $13 == "deleting" { next }
      collection() in mixed || $6 == "foreign" { print collection() "/" $10, $11; next }
      !sent[collection()]++ { print collection() }' plan pending >requests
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
  awk '$4 != "foreign" { print $1 }' resources >removable
  while read -r crd; do
    tolerant get crd "$crd" -o 'jsonpath={.metadata.uid} {.spec.versions[?(@.storage==true)].name} {.spec.conversion.strategy} {.metadata.annotations.meta\.helm\.sh/release-namespace}/{.metadata.annotations.meta\.helm\.sh/release-name}{"\n"}' >definition
    read -r uid version conversion owner <definition || continue
    user=$(awk -v crd=",$crd," 'index("," $6 ",", crd) { print $1 "/" $2; exit }' others)
    heir=$(awk -v crd=",$crd," -v package="$PACKAGE" '$3 == package && index("," $7 ",", crd) { print $1 "/" $2; exit }' others)
    if [ -n "$heir" ] && [ "$owner" = "$NAMESPACE/$RELEASE" ]; then
      # Otherwise the upgrades of the release that stays would no longer reach the CRD.
      kubectl annotate crd "$crd" --overwrite "meta.helm.sh/release-namespace=${heir%/*}" "meta.helm.sh/release-name=${heir#*/}"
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
