# Puts a verdict before each line of the inventory. Its fields:
#  1 role   2 resource   3 order   4 rule or scope   5 whose CRD   6 declared finalizers   7 apiVersion   8 namespace
#  9 name   10 uid   11 created   12 state   13 finalizers   14 owners   15 instance label   16 Helm release   17 policy
# The hook deletes the roles `resources` and `operands`. The others are what garbage collection could take along:
# a `claim`, a `holder` of data such as a Namespace, the `key` to a claim, each `link` from those to their owners, and
# any `dependent` of a kind that the operator may create.

function meets(left, right,    names, i) {
  for (i = split(left, names, ","); i > 0; i--) if (names[i] != "-" && index("," right ",", "," names[i] ",")) return 1
  return 0
}

function shared() {
  if ($8 == "-") return overlapping
  return $4 == "own" ? ($8 in neighbour) : (("*" in watched) || ($8 in watched))
}

# Argo CD writes none of Helm's annotations, so there only the chart's own mark shows what came with the release.
function came_with_release() { return $5 == "new" || $4 == "own" || $16 == me || $17 == ":shipped" }

function old() { return older != "delete" && ($11 < installed_at || ($11 == installed_at && !came_with_release())) }

function guarded() { return old() || $17 == "keep" || ($16 != "-/-" && $16 != me) }

# An owner is apiVersion|kind|uid, each escaped. This gives group|kind.
function kind_of(owner,    part) {
  split(owner, part, "|")
  sub(/%2F.*/, "", part[1])
  return part[1] "|" part[2]
}

function uid_of(owner,    part) {
  split(owner, part, "|")
  return part[3]
}

# Whether there are owners, and each goes: in this plan, or one of our resources that is gone already.
function orphaned(    owners, i) {
  for (i = split($14, owners, ","); i > 1; i--) {
    if (uid_of(owners[i]) in listed ? !goes[uid_of(owners[i])] : !(kind_of(owners[i]) in family)) return 0
  }
  return $14 != "-"
}

# Whether it could go through an owner that the hook may not read.
function out_of_sight(    owners, i) {
  if (!(($8 in losing) || ("-" in losing))) return 0
  for (i = split($14, owners, ","); i > 1; i--) {
    if (uid_of(owners[i]) in listed ? doubtful[uid_of(owners[i])] : (kind_of(owners[i]) " " $8) in unreadable) return 1
  }
  return 0
}

function is_ours() {
  if ($14 != "-") return orphaned() ? "take" : "keep"
  if ($5 != "foreign" || $16 == me || $15 == release || meets($13, $6)) return "take"
  if ($13 == "-" || stranded == "keep") return "keep"
  return stranded == "delete" ? "take" : "stranded"
}

function decide_resource(    verdict) {
  if (shared() || $4 == "keep" || (undoing == "true" && $16 != me && $14 == "-")) return "keep"
  if ($4 == "block" && $16 != me && undoing != "true") return old() ? "block-older" : "block"
  if (guarded()) return "keep"
  verdict = is_ours()
  if (verdict == "keep" || $8 == home || $16 == me || elsewhere == "delete") return verdict
  # What a resource that goes owns goes with it, wherever it is.
  if ($14 != "-") return verdict
  return elsewhere == "keep" ? "keep" : "elsewhere"
}

function decide_data(    is_let_go) {
  # The hook cannot see what a Namespace or a CRD holds, so no value lets one go.
  is_let_go = volumes == "delete" && !guarded() && $2 ~ /^persistentvolume/
  if (!orphaned()) return out_of_sight() && !is_let_go ? "unseen" : "keep"
  if (is_let_go) return "follows"
  if ($1 == "holder") return "holder"
  return volumes == "keep" || undoing == "true" || guarded() ? "keep" : "claim"
}

function decide_operand() {
  if (shared() || guarded() || $16 == me || $2 == "namespaces") return "keep"
  if ($2 ~ /^persistentvolume(claim)?s$/ && volumes != "delete") return "keep"
  if ($2 == "secrets" && meets($8 "/" $9, keys)) return "keep"
  if ($8 == "-" && ("*" in remains)) return "keep"
  if ($14 != "-") return orphaned() ? "take" : "keep"
  # An operand without an owner may serve a resource that stays.
  return $4 != "own" && ($8 in remains || "-" in remains) ? "keep" : "take"
}

function has_resource_as_owner(    owners, i) {
  for (i = split($14, owners, ","); i > 1; i--) if (kind_of(owners[i]) in family) return 1
  return 0
}

# Helm deletes what its manifest holds.
function decide_link() { return orphaned() || ($16 == me && $17 != "keep") ? "follows" : "keep" }

# What a resource adopted, or what asks to be kept, must not go as garbage.
function decide_dependent() { return $17 == "keep" || (has_resource_as_owner() && guarded()) ? "keep" : decide_link() }

function decide() {
  if ($1 == "resources") return decide_resource()
  if ($1 == "operands") return decide_operand()
  if ($1 == "link") return decide_link()
  if ($1 == "dependent") return decide_dependent()
  return $1 == "key" ? "keep" : decide_data()
}

# An object that is listed twice is decided in the role that says more of it.
function rank_of() { return $1 == "link" ? 1 : $1 == "dependent" ? 2 : 3 }

FILENAME == "resources" { uses = uses "," $1; group = $1; sub(/^[^.]*\./, "", group); family[group "|" $2]; next }

FILENAME == "others" {
  if ($4 != "active" || $5 == "-" || !($3 == package || meets($6, uses))) next
  overlapping++
  neighbour[$1]
  for (i = split($5, names, ","); i > 0; i--) watched[names[i]]
  next
}

FILENAME == "unreadable" { unreadable[kind_of($1) " " $2]; next }

# Helm reads the policy without its case and the spaces around it.
tolower($17) ~ /^\+*keep\+*$/ { $17 = "keep" }

{ lines[++count] = $0; listed[$10]; rank = rank_of(); if (rank > best[$10]) best[$10] = rank; if ($1 ~ /claim|holder/) has_data[$10] }

END {
  # Owners may be listed after what they own, so repeat until nothing more follows.
  do {
    changed = 0
    split("", remains)
    for (n = 1; n <= count; n++) {
      $0 = lines[n]
      if (rank_of() < best[$10]) continue
      verdicts[n] = decide()
      if (verdicts[n] ~ /take|follows/ && !goes[$10]) { changed = goes[$10] = 1; if (rank_of() == 3) losing[$8] }
      if (!doubtful[$10] && !goes[$10] && out_of_sight()) changed = doubtful[$10] = 1
      if ($1 == "resources" && verdicts[n] != "take") { remains[$8]; remains["*"] }
    }
  } while (changed)
  for (n = 1; n <= count; n++) {
    $0 = lines[n]
    # A claim or Namespace that is also an operand is decided as data.
    is_twice = $1 == "operands" && $10 in has_data
    if (n in verdicts) print (verdicts[n] == "keep" && !is_twice && !goes[$10] && orphaned() ? "detach" : verdicts[n]), $0
  }
}
