//! Objects of other kinds than the release's own: most are deleted, but some hold or unlock people's data.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{by_flag, elsewhere, keep};
use crate::{
    object::{
        kinds,
        kinds::{ObjectId, key, some_of},
        listing::Hidden,
        meta::Meta,
    },
    ownership::{
        evidence::declared_operand,
        facts::Facts,
        field_managers,
        inventory::Inventory,
        plan::{Action, Entry, Evidence, Relation},
        rule::Rule,
        snapshot::{Reference, Snapshot},
        usage::State,
    },
};

pub fn decide(facts: &Facts, object: &Meta, evidence: &Evidence) -> Action {
    let is_operand = evidence.relation == Relation::Operand;
    if object.id.is("", "Namespace") {
        return namespace(facts, object);
    }
    if kinds::holds_data(&object.id) {
        return volume(facts, object, evidence);
    }
    if is_operand && object.owners.is_empty() && facts.resources_may_stay_in(object.id.namespace()) {
        return keep("it may serve a custom resource that is kept");
    }
    if is_operand && may_be_users_data(facts, object) {
        let situation = "the operator wrote it outside its namespace, where it may be its users' data";
        return by_flag(facts.choices.elsewhere, "elsewhere", situation);
    }
    if object.id.kind == "ClusterRole" && evidence.relation == Relation::Installed {
        return access_role(facts, object);
    }
    Action::Delete
}

/// The operator's own plumbing is deleted wherever it is. What else it wrote elsewhere, it may have written for others.
fn may_be_users_data(facts: &Facts, object: &Meta) -> bool {
    let may_serve_application = match object.id.namespace() {
        Some(namespace) => facts.applications.contains(namespace),
        None => !facts.applications.is_empty(),
    };
    !facts.is_at_home(object)
        && (!kinds::is_plumbing(&object.id) || may_serve_application)
        && declared_operand(facts, object).is_none()
}

/// Where workloads stay that the operator deployed for others. The Services and roles beside them are theirs.
pub fn kept_applications(inventory: &Inventory, entries: &[Entry]) -> HashSet<String> {
    let is_one = |entry: &&Entry| {
        let runs_pods = entry.id.group() == "batch" || kinds::WORKLOADS.contains(&entry.id.kind.as_str());
        runs_pods
            && !entry.is_deleted()
            && entry.owner.is_none()
            && !entry.id.is_in(inventory.home())
            && matches!(entry.evidence.rule, Rule::Tracked | Rule::FieldManager | Rule::Remembered)
    };
    entries.iter().filter(is_one).filter_map(|entry| entry.id.namespace().map(str::to_owned)).collect()
}

/// A namespace's admin has the package's kinds through the roles that one release adds to Kubernetes's own.
fn access_role(facts: &Facts, role: &Meta) -> Action {
    let is_aggregated = role.labels().any(|(key, _)| key.starts_with("rbac.authorization.k8s.io/aggregate-to-"));
    if !is_aggregated || !facts.inventory.declared || facts.choices.is_undoing() {
        return Action::Delete;
    }
    let others = || facts.other_releases.iter().filter(|other| other.state != State::Done && !other.has_own_roles);
    let has_no_other_source = |name: &String| {
        facts.inventory.crd(name).is_some_and(|crd| !crd.skipped) && !others().any(|other| other.manages.contains(name))
    };
    let tenants: Vec<_> =
        others().filter(|other| other.uses.iter().any(has_no_other_source)).map(|other| &other.release).collect();
    let situation = match facts.releases_hidden_by() {
        _ if !tenants.is_empty() => {
            format!("it gives access to the CRDs that these releases use: {}", some_of(tenants))
        }
        Some(hidden) => format!("it gives access to the CRDs, and {hidden} could not be listed to see who needs that"),
        None => return Action::Delete,
    };
    by_flag(elsewhere(facts), "elsewhere", &situation)
}

fn volume(facts: &Facts, volume: &Meta, evidence: &Evidence) -> Action {
    if evidence.rule == Rule::BoundVolume {
        return match facts.snapshot.references.get(&volume.uid) {
            Some(Reference::Claim { is_retained: false, .. }) => Action::Delete,
            _ => keep(format!("{}, whose data is still there by its reclaim policy", evidence.reason)),
        };
    }
    let would_go_along = evidence.relation == Relation::Installed || !volume.owners.is_empty();
    match facts.choices.volumes {
        _ if facts.choices.is_undoing() => Action::Delete,
        None if !would_go_along => keep("it holds data (see --volumes)"),
        decision => by_flag(decision, "volumes", "it holds data that would be deleted with the release"),
    }
}

fn namespace(facts: &Facts, namespace: &Meta) -> Action {
    let release = &facts.inventory.release;
    if facts.choices.keep_namespace && namespace.id.name == release.namespace {
        return keep("it was there before the install");
    }
    // Kubernetes puts the first two into every namespace, and the lock and the plan go with it.
    let is_made_anyway = |object: &Meta| match (object.id.kind.as_str(), object.id.name.as_str()) {
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") => {
            !field_managers::of(object).any(field_managers::is_human)
        }
        _ => object.label(key::BOOKKEEPING) == Some(&release.name) && facts.is_at_home(object),
    };
    let inside = facts.snapshot.objects().filter(|object| object.id.is_in(&namespace.id.name));
    let staying = inside.filter(|object| !is_made_anyway(object) && !facts.is_deleted(&object.uid));
    let staying: BTreeSet<_> = staying.map(|object| &object.id).collect();
    if !staying.is_empty() {
        return keep(format!("it still holds {}", some_of(staying)));
    }
    if !facts.snapshot.blind_spots().iter().all(|spot| is_unregistered_first(facts, &spot.hidden)) {
        return keep("not everything in it could be listed");
    }
    Action::Delete
}

/// An API whose APIService goes with the release is out of reach of a namespace's deletion, which comes last.
fn is_unregistered_first(facts: &Facts, hidden: &Hidden) -> bool {
    let Hidden::GroupVersion(api) = hidden else { return false };
    let Some((group, version)) = api.split_once('/') else { return false };
    let serves_it = |object: &&Meta| {
        object.id.is("apiregistration.k8s.io", "APIService") && object.id.name == format!("{version}.{group}")
    };
    facts.snapshot.objects().find(serves_it).is_some_and(|service| facts.is_deleted(&service.uid))
}

/// The Secrets that pods read beside a PersistentVolumeClaim that stays, each with that volume's description.
pub fn keys_to_kept_volumes(
    inventory: &Inventory,
    snapshot: &Snapshot,
    entries: &[Entry],
) -> HashMap<ObjectId, String> {
    let deleted: HashSet<_> = entries.iter().filter(|entry| entry.is_deleted()).map(|entry| &entry.uid).collect();
    let claims = snapshot.objects().filter(|object| object.id.kind == kinds::CLAIM);
    let staying: BTreeSet<_> = claims.filter(|claim| !deleted.contains(&claim.uid)).map(|claim| &claim.id).collect();
    let mut keys = HashMap::new();
    for mounts in &inventory.mounts {
        let volume = match staying.iter().find(|claim| mounts.includes(claim)) {
            Some(claim) => format!("the {claim}, which is kept"),
            None if snapshot.sees("", kinds::CLAIM, Some(&mounts.namespace)) => continue,
            None => "a volume that could not be listed".to_owned(),
        };
        keys.extend(
            mounts.secrets.iter().map(|name| (ObjectId::core("Secret", &mounts.namespace, name), volume.clone())),
        );
    }
    // Pods that could not be seen may read any Secret beside a volume.
    let readers = [("apps", "StatefulSet"), ("apps", "Deployment"), ("apps", "DaemonSet"), ("", "Pod")];
    let is_unseen = |namespace| readers.iter().any(|(group, kind)| !snapshot.sees(group, kind, namespace));
    for claim in staying.iter().filter(|claim| is_unseen(claim.namespace())) {
        let secrets = entries.iter().filter(|entry| entry.id.is("", "Secret") && entry.id.namespace == claim.namespace);
        for secret in secrets {
            keys.entry(secret.id.clone()).or_insert_with(|| format!("the {claim}, for all that could be listed"));
        }
    }
    keys
}
