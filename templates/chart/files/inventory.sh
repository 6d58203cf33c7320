# shellcheck shell=sh
# What the delete hook reads from the cluster: the release's marker, other releases, and the objects to decide on.
# The Job sets CLUSTER_WIDE and MAKES_SECRETS, DEPENDENTS to the resources that the operator may create, and HOLDERS to
# the cluster-scoped ones that hold data.

# One object a line; plan.awk numbers the fields. "-" stands for nothing, and free text is escaped.
# shellcheck disable=SC2016
OBJECTS='{{range .items}}{{.apiVersion}} {{with .metadata}}{{or .namespace "-"}} {{urlquery .name}} {{.uid}} {{.creationTimestamp}}
{{- if .deletionTimestamp}} deleting{{else}} live{{end}} -{{range .finalizers}},{{.}}{{end}} -
{{- range .ownerReferences}},{{urlquery .apiVersion}}|{{urlquery .kind}}|{{urlquery .uid}}{{end}}
{{- with .labels}} {{or (index . "app.kubernetes.io/instance") "-"}}{{else}} -{{end}}
{{- with .annotations}} {{or (index . "meta.helm.sh/release-namespace") "-" | urlquery}}/{{or (index . "meta.helm.sh/release-name") "-" | urlquery}}
{{- if index . "dunnage.dev/goes-with-release"}} :shipped{{else}} {{or (index . "helm.sh/resource-policy") "-" | urlquery}}{{end}}{{else}} -/- -{{end}}{{end}}
{{end}}'
MARKERS='{{range .items}}{{.metadata.namespace}} {{or .data.release "-" | urlquery}} {{or (index .metadata.labels "dunnage.dev/package") "-"}}
{{- with .metadata.annotations}} {{or (index . "dunnage.dev/state") "active" | urlquery}}{{else}} active{{end}}
{{- with .data}} {{or .watch "*" | urlquery}} {{or .uses "-" | urlquery}} {{or .manages "-" | urlquery}}{{else}} * - -{{end}}
{{end}}'
# A workload a line: UID, namespace, its claims or their stems, and the Secrets that it reads.
# shellcheck disable=SC2016
MOUNTS='{{define "env"}}{{range .}}{{range .envFrom}}{{with .secretRef}},{{urlquery .name}}{{end}}{{end}}
{{- range .env}}{{with .valueFrom}}{{with .secretKeyRef}},{{urlquery .name}}{{end}}{{end}}{{end}}{{end}}{{end}}
{{- range .items}}{{$name := .metadata.name}}{{.metadata.uid}} {{.metadata.namespace}} -
{{- range .spec.volumeClaimTemplates}},{{urlquery .metadata.name}}-{{$name}}-{{end}}
{{- with or .spec.jobTemplate.spec.template.spec .spec.template.spec .spec}}{{range .volumes}}{{with .persistentVolumeClaim}},{{urlquery .claimName}}{{end}}{{end}} -
{{- range .volumes}}{{with .secret}},{{urlquery .secretName}}{{end}}
{{- with .projected}}{{range .sources}}{{with .secret}},{{urlquery .name}}{{end}}{{end}}{{end}}{{end}}
{{- template "env" .initContainers}}{{template "env" .containers}}{{end}}
{{end}}'
# A rule a line: the Helm release of its role, then its groups, its resources and its verbs.
# shellcheck disable=SC2016
RULES='{{range .items}}{{$release := "-"}}{{with .metadata.annotations}}
{{- $release = print (or (index . "meta.helm.sh/release-namespace") "-" | urlquery) "/" (or (index . "meta.helm.sh/release-name") "-" | urlquery)}}{{end}}
{{- range .rules}}{{$release}} ,{{range .apiGroups}}{{urlquery .}},{{end}} ,{{range .resources}}{{urlquery .}},{{end}} ,{{range .verbs}}{{urlquery .}},{{end}}
{{end}}{{end}}'
OTHER_READERS=pods,daemonsets.apps,jobs.batch,cronjobs.batch

read_marker() {
  tolerant get configmap "$MARKER" -n "$NAMESPACE" -o 'jsonpath={.metadata.creationTimestamp}{"\n"}{.metadata.annotations.dunnage\.dev/keys}{"\n"}{.data.watch}{"\n"}{.data.manages}{"\n"}{.data.volumes}{"\n"}{.data.older}{"\n"}{.data.stranded}{"\n"}{.data.elsewhere}{"\n"}{.data.resources}{.data.operands}' >marker
  if [ ! -s marker ]; then do_nothing "The release was never fully installed, so nothing was made under it."; fi
  { read -r INSTALLED_AT && read -r KEYS && read -r WATCH && read -r MANAGES && read -r VOLUMES && read -r OLDER && read -r STRANDED && read -r ELSEWHERE; } <marker
  awk 'NR > 8 && NF == 3' marker >operands
  awk 'NR > 8 && NF == 7' marker >declared
  # Adds whose each CRD is. Under one that came with this release (`new`), no resource can be older than the release.
  while read -r crd kind scope policy rule order finalizers; do
    ownership=foreign
    if [ "$policy" != skip ]; then
      tolerant get crd "$crd" -o 'jsonpath={.metadata.creationTimestamp}{"\n"}{.metadata.labels.dunnage\.dev/package}{"\n"}{.metadata.labels}' >found
      ownership=$(awk -v package="$PACKAGE" -v began="${BEGAN:-$INSTALLED_AT}" '
        NR == 1 { made = $0 } NR == 2 { ours = $0 == package } END { print (!ours ? "foreign" : made >= began ? "new" : "ours") }' found)
      # An operator under OLM has no marker, but OLM labels its CRDs.
      if grep -q '"operators\.coreos\.com/' found; then
        echo "Kept the CRD $crd and its resources: an operator under OLM uses it." >&2
        ownership=foreign rule=keep
      fi
    fi
    echo "$crd $kind $scope $ownership $rule $order $finalizers"
  done <declared >resources
}

# Writes `others`: namespace, release, package, state, watch, uses, manages.
read_other_releases() {
  where=--namespace=$NAMESPACE
  if [ "$CLUSTER_WIDE" = true ]; then where=--all-namespaces; fi
  kubectl get configmaps "$where" -l dunnage.dev/marker -o "go-template=$MARKERS" >markers
  sed 's/%2C/,/g; s/%2A/*/g' markers | awk -v me="$NAMESPACE $RELEASE" '$1 " " $2 != me && $4 != "done"' >others
}

# other_controller CRD: a Helm release without a marker whose roles let it report on that kind. Needs `rules`.
other_controller() {
  awk -v group=",${1#*.}," -v plural="${1%%.*}" -v me="$NAMESPACE/$RELEASE" '
    FILENAME == "markers" { marked[$1 "/" $2]; next }
    $1 == me || $1 in marked || $1 ~ /^-/ || !index($2, group) || $4 !~ /,(update|patch|%2A),/ { next }
    index($3, "," plural "%2Fstatus,") || index($3, ",%2A,") { print $1; exit }' markers rules
}

# places SCOPE: a flag for each list that covers it.
places() {
  case $1/$WATCH in
  */-) ;;
  own/*) echo "--namespace=$NAMESPACE" ;;
  [Cc]luster/* | */'*') echo --all-namespaces ;;
  *) echo ",$WATCH" | sed 's/,/ --namespace=/g' ;;
  esac
}

# list PREFIX PLACES RESOURCE [FLAG]
list() {
  for place in $2; do
    tolerant get "$3" "$place" ${4:+"$4"} -o "go-template=$OBJECTS" >listed || return 1
    awk -v prefix="$1" '{ print prefix, $0 }' listed
  done
}

# list_pages PREFIX COLLECTION: kubectl would hold all pages at once, and a release can have more than the hook's memory.
# Leaves `served` if the collection exists, and adds the resourceVersion of its list to `snapshots`.
list_pages() {
  token=
  while :; do
    tolerant get --raw "$2?limit=500&continue=$token" >page || return 1
    if [ ! -s page ]; then return 0; fi
    : >served
    if grep -q '^{"apiVersion":"[^"]*","items":\[\],"kind":"[^"]*","metadata":{"continue":""' page; then return 0; fi
    # Inside another object, since kubectl would take a list apart and drop its token.
    { echo '{"apiVersion":"v1","kind":"Page","metadata":{"name":"page"},"page":' && cat page && echo '}'; } >wrapped.json
    kubectl label --local -f wrapped.json read=yes -o "go-template={{with .page}}{{urlquery .metadata.resourceVersion}} {{or .metadata.continue \"\" | urlquery}}
$OBJECTS{{end}}" >listed || return 1
    awk -v prefix="$1" 'NR > 1 { print prefix, $0 }' listed
    read -r snapshot token <listed
    echo "$2 $snapshot" >>snapshots
    if [ -z "$token" ]; then return 0; fi
  done
}

# list_custom PREFIX PLACES CRD: in the first version of its group that has the kind.
list_custom() {
  group=${3#*.}
  if [ ! -s "group.$group" ]; then tolerant get --raw "/apis/$group" >"group.$group" || return 1; fi
  if [ ! -s "group.$group" ]; then return 0; fi
  versions=$(grep -o '"version": *"[^"]*"' "group.$group" | cut -d'"' -f4 | awk '!seen[$0]++')
  if [ -z "$versions" ]; then fail "The API server names no version of the group $group." >&2; fi
  for place in $2; do
    case $place in
    --namespace=*) within=/namespaces/${place#*=} ;;
    *) within= ;;
    esac
    rm -f served
    for version in $versions; do
      if [ ! -f served ]; then list_pages "$1" "/apis/$group/$version$within/${3%%.*}" || return 1; fi
    done
  done
}

list_resources() {
  : >snapshots
  while read -r crd _ scope ownership rule order finalizers; do
    list_custom "resources $crd $order $rule $ownership $finalizers" "$(places "$scope")" "$crd"
  done <resources
}

list_operands() {
  while read -r resource scope selector; do
    case $selector in
    name:*) flag=--field-selector=metadata.name=${selector#name:} ;;
    *) flag=--selector=${selector#labels:} ;;
    esac
    list "operands $resource 0 $scope - -" "$(places "$scope")" "$resource" "$flag"
  done <operands
}

# Adds what holds data and could be collected as garbage, with its owners.
add_dependents() {
  REACH=$(places watched)
  case ,$WATCH, in
  *",$NAMESPACE,"* | ',*,') ;;
  *) REACH="$REACH $(places own)" ;;
  esac
  if awk '$8 == "-" { found = 1 } END { exit !found }' inventory; then
    # A cluster-scoped object can own anything, anywhere.
    REACH=--all-namespaces
    for kind in $HOLDERS; do list "holder $kind 0 - - -" "$REACH" "$kind" >>inventory; done
  fi
  for kind in $DEPENDENTS; do list "dependent $kind 0 - - -" "$(places watched)" "$kind" >>inventory; done
  list "claim persistentvolumeclaims 0 - - -" "$REACH" persistentvolumeclaims >>inventory
  if grep -q '^claim ' inventory; then
    for kind in statefulsets.apps deployments.apps; do list "link $kind 0 - - -" "$REACH" "$kind" >>inventory; done
  fi
  # Pods are many, so they are listed only where a claim is beside something that may go.
  NEAR=$(awk '$1 == "claim" { claims[$8] } $1 ~ /resources|operands/ { ours[$8] }
    END { for (place in claims) if (place in ours || "-" in ours) print "--namespace=" place }' inventory)
  if [ "$MAKES_SECRETS" = true ]; then
    list "link pods 0 - - -" "$NEAR" "$OTHER_READERS" >>inventory
    for key in $(echo "$KEYS" | tr , ' '); do
      list "key secrets 0 - - -" "--namespace=${key%/*}" secrets "--field-selector=metadata.name=${key#*/}" >>inventory
    done
  fi
  follow_owners
}

# Lists the owners of what holds data, and theirs. A kind that may not be listed goes into `unreadable`.
follow_owners() {
  : >followed
  while :; do
    awk 'FILENAME == "followed" { followed[$0]; next }
      { owners[$10] = $14; place[$10] = $8; if ($1 ~ /claim|holder/) queue[++last] = $10 }
      END {
        for (n = 1; n <= last; n++) for (i = split(owners[queue[n]], list, ","); i > 1; i--) {
          split(list[i], part, "|")
          wanted = part[1] "|" part[2] " " place[queue[n]]
          if (part[3] in place) { if (!queued[part[3]]++) queue[++last] = part[3] }
          else if (!(wanted in followed)) { followed[wanted]; print wanted }
        }
      }' followed inventory >unlisted
    if [ ! -s unlisted ]; then return 0; fi
    cat unlisted >>followed
    while read -r owner namespace; do
      api=${owner%|*}
      case $api in
      *%2F*) kind=${owner#*|}.${api#*%2F}.${api%\%2F*} ;;
      *) kind=${owner#*|}.$api. ;;
      esac
      if [ "$namespace" = - ]; then where=--all-namespaces; else where=--namespace=$namespace; fi
      if ! is_plain "$kind" || ! list "link $kind 0 - - -" "$where" "$kind" >>inventory 2>/dev/null; then
        echo "$owner $namespace" >>unreadable
      fi
    done <unlisted
  done
}

# An owner's kind is anyone's text, and must not read as a flag.
is_plain() { echo "$1" | grep -qE '^[A-Za-z][A-Za-z0-9.-]*$'; }

# take_inventory resources|operands|all: writes `plan`.
take_inventory() {
  : >unreadable
  list_resources >inventory
  if [ "$1" != resources ]; then list_operands >>inventory; fi
  if [ "$1" = all ]; then add_dependents; fi
  awk -v installed_at="$INSTALLED_AT" -v older="$OLDER" -v volumes="$VOLUMES" -v stranded="$STRANDED" -v elsewhere="$ELSEWHERE" \
    -v undoing="$UNDOING" -v keys="$KEYS" -v package="$PACKAGE" -v release="$RELEASE" -v home="$NAMESPACE" \
    -v me="$NAMESPACE/$RELEASE" -f /hook/plan.awk resources others unreadable inventory >plan
}

# Prints NAMESPACE/NAME of each Secret that a workload which goes reads, if one of its claims stays.
find_keys() {
  if ! grep -qE '^(keep|detach) claim ' plan; then return 0; fi
  for place in $REACH; do kubectl get statefulsets.apps,deployments.apps "$place" -o "go-template=$MOUNTS"; done >mounts
  for place in $NEAR; do kubectl get "$OTHER_READERS" "$place" -o "go-template=$MOUNTS"; done >>mounts
  awk 'FILENAME == "plan" {
      if ($1 ~ /take|follows/) goes[$11]
      if ($2 == "claim") { stem = $10; sub(/[0-9]+$/, "", stem); claims[$11] = $9 "/" $10 " " $9 "/" stem }
      next
    }
    FNR == 1 { for (uid in claims) if (!(uid in goes)) { split(claims[uid], both, " "); stays[both[1]]; stays[both[2]] } }
    $1 in goes {
      for (i = split($3, mounted, ","); i > 1; i--) if (($2 "/" mounted[i]) in stays) {
        for (j = split($4, secrets, ","); j > 1; j--) print $2 "/" secrets[j]
      }
    }' plan mounts
}
