# shellcheck shell=sh disable=SC2034,SC2154
# What the delete hook of an author's own chart must find in the cluster, since the chart cannot tell it.
# The Job sets DRAINS, OPERATOR (its container's name), HAS_WEBHOOKS, FOLDER_CRDS and UNRECONCILED.

# Helm creates the CRDs of a crds/ folder at most this many seconds before a release's first record.
LEAD=30
# shellcheck disable=SC2016
OWNER='{{with .metadata.annotations}}{{or (index . "meta.helm.sh/release-namespace") "-" | urlquery}}/{{or (index . "meta.helm.sh/release-name") "-" | urlquery}} {{or (index . "helm.sh/resource-policy") "-" | urlquery}}{{else}}-/- -{{end}}'
# A workload a line: release, policy, kind, name, what scaling does to its claims, selector, containers.
# shellcheck disable=SC2016
OWNED_WORKLOADS='{{range .items}}'$OWNER' {{.kind}} {{.metadata.name}}
{{- with .spec.persistentVolumeClaimRetentionPolicy}} {{or .whenScaled "-"}}{{else}} -{{end}} ,
{{- range $key, $value := .spec.selector.matchLabels}}{{$key}}={{$value}},{{end}} ,{{range .spec.template.spec.containers}}{{.name}},{{end}}
{{end}}'

adapt_to_kept_chart() {
  # Such a chart saves no copies of its CRDs, and gives no other release its roles.
  WATCH=$DRAINS MANAGES=
  date_from_first_install
  find_workloads
  find_webhooks
  claim_folder_crds
  # A chart may ship a CRD that another operator serves.
  for crd in $UNRECONCILED; do revise "$crd" "" keep; done
  spare_unmarked_releases
}

# seconds TIME: a time of RFC 3339, since 1970.
seconds() {
  offset=$(echo "$1" | awk 'match($0, /[+-][0-9][0-9]:[0-9][0-9]$/) {
    total = substr($0, RSTART, 1) (substr($0, RSTART + 1, 2) * 3600 + substr($0, RSTART + 4, 2) * 60) } END { print total + 0 }')
  echo $(($(date -u -d "$(echo "$1" | cut -c1-19 | tr T ' ')" +%s) - offset))
}

deployed_at() {
  grep -o "\"$1_deployed\":\"[^\"]*\"" record.json | head -n 1 | cut -d'"' -f4
}

# The marker may have come with an upgrade. By the server's clock if the first record is still there, else the client's.
date_from_first_install() {
  if [ -z "$BEGAN" ]; then return 0; fi
  read_record "$record"
  first=$(deployed_at first)
  if [ -z "$first" ]; then return 0; fi
  INSTALLED_AT=$(date -u -d "@$(seconds "$first")" +%Y-%m-%dT%H:%M:%SZ)
  sort records >by-age
  while read -r created name _; do
    read_record "$name"
    if [ "$(deployed_at first) $(deployed_at last)" = "$first $first" ]; then
      INSTALLED_AT=$created
      return 0
    fi
  done <by-age
}

# The operator first. Other StatefulSets and DaemonSets are left to Helm, and so is one whose claims scaling would delete.
find_workloads() {
  kubectl get deployments,statefulsets,daemonsets -n "$NAMESPACE" -o "go-template=$OWNED_WORKLOADS" >found
  WORKLOADS=$(awk -v me="$NAMESPACE/$RELEASE" -v operator=",$OPERATOR," '
    $1 != me || tolower($2) ~ /keep/ || $5 == "Delete" || $6 == "," { next }
    { line = tolower($3) "/" $4 " " substr($6, 2, length($6) - 2) }
    index($7, operator) { print line; next }
    $3 == "Deployment" { rest = rest line "\n" }
    END { printf "%s", rest }' found)
}

find_webhooks() {
  WEBHOOKS=
  if [ "$HAS_WEBHOOKS" != true ]; then return 0; fi
  kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o "go-template={{range .items}}$OWNER {{.kind}}/{{.metadata.name}}
{{end}}" >found
  WEBHOOKS=$(awk -v me="$NAMESPACE/$RELEASE" '$1 == me && tolower($2) !~ /keep/ { print $3 }' found)
}

# revise CRD OWNERSHIP [RULE]
revise() {
  awk -v crd="$1" -v ownership="$2" -v rule="${3-}" '$1 == crd { if (ownership) $4 = ownership; if (rule) $5 = rule } { print }' resources >revised
  mv revised resources
}

# Nothing marks what Helm made from a crds/ folder, so it is known by who wrote it, and when.
claim_folder_crds() {
  for crd in $FOLDER_CRDS; do
    if ! awk -v crd="$crd" '$1 == crd && $4 == "foreign" { found = 1 } END { exit !found }' resources; then continue; fi
    tolerant get crd "$crd" --show-managed-fields -o "go-template={{.metadata.creationTimestamp}} $OWNER ,{{range .metadata.managedFields}}{{urlquery .manager}},{{end}} {{.metadata.labels}}
" >found
    read -r created owner _ managers labels <found || continue
    lead=$(($(seconds "$INSTALLED_AT") - $(seconds "$created")))
    case "$owner $managers $labels" in
    *,kubectl* | *dunnage.dev/package* | *operators.coreos.com/*) ;;
    "-/- "*,helm*) if [ "$lead" -ge 0 ] && [ "$lead" -le "$LEAD" ]; then revise "$crd" ours && continue; fi ;;
    esac
    echo "Nothing shows that the CRD $crd came with this release, so it stays. \`dunnage uninstall --crds delete\` removes it."
  done
}

# Releases of the chart from before it had a marker do not say what they watch.
spare_unmarked_releases() {
  if [ "$CLUSTER_WIDE" != true ]; then return 0; fi
  read_other_releases
  kubectl get clusterroles -l app.kubernetes.io/managed-by=Helm -o "go-template=$RULES" >rules
  for place in $(places watched); do
    kubectl get roles "$place" -l app.kubernetes.io/managed-by=Helm -o "go-template=$RULES" >>rules
  done
  cut -d' ' -f1 resources >names
  while read -r crd; do
    user=$(other_controller "$crd")
    if [ -n "$user" ]; then
      echo "Kept the CRD $crd, its resources and all operands: the release $user may use them."
      : >operands
      revise "$crd" foreign keep
    fi
  done <names
}
