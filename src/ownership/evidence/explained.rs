//! What else accounts for an object that looks like the operator's. Without this, a busy cluster is all suspects.

use crate::{
    object::{
        kinds::{ObjectId, key},
        listing::Lookup,
        meta::Meta,
    },
    ownership::{facts::Facts, field_managers, leases, other_installs::Neighbour, snapshot::Reference},
};

/// Many operators write here, so nobody's presence explains an object.
const COMMON_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];

pub fn by_someone_else(facts: &Facts, object: &Meta, manager: &str) -> bool {
    names_another(facts, object) || refers_to_another(facts, object) || is_where_another_writes(facts, object, manager)
}

/// Whether only people and tools wrote it that are known not to be the release's, whatever its labels say.
pub fn by_its_writers(facts: &Facts, object: &Meta) -> bool {
    let (inventory, is_unmade) = (facts.inventory, facts.is_known_unmade(object));
    // Without a record, what kubectl wrote may be the release itself.
    if inventory.package.is_none() || inventory.lacks_record || object.managers.is_empty() {
        return false;
    }
    let runs_such_tools = inventory.field_managers.iter().any(|program| field_managers::is_human(program))
        || inventory.jobs.iter().any(|job| job.ran_when(object.created));
    field_managers::of(object).all(|name| match facts.trust(name) {
        _ if field_managers::is_human(name) => is_unmade || !runs_such_tools,
        // Another controller may have made it for the release, which tracking does not see.
        _ if !field_managers::is_generic(name) => false,
        None => is_unmade || !inventory.learnt_managers.is_empty(),
        Some(_) => is_unmade,
    })
}

fn names_another(facts: &Facts, object: &Meta) -> bool {
    let is_a_neighbours = |name: &str| {
        !field_managers::is_generic(name)
            && !facts.inventory.field_managers.iter().any(|program| field_managers::is_named_after(program, name))
            && facts.neighbours.iter().any(|other| other.may_write_as(name))
    };
    object.label(key::INSTANCE).is_some_and(|name| facts.other_release_names.contains(name))
        || object.label(key::MANAGED_BY).is_some_and(is_a_neighbours)
}

fn refers_to_another(facts: &Facts, object: &Meta) -> bool {
    let is_anothers =
        |id: &ObjectId| matches!(facts.named(id.key()), Lookup::Found(it) if facts.other_holder(it).is_some());
    match facts.snapshot.references.get(&object.uid) {
        Some(Reference::Holder(holder)) => {
            facts.neighbours.iter().any(|other| leases::is_pod_of(holder, &object.id, other.id))
        }
        Some(Reference::Webhooks(webhooks)) => webhooks.iter().flat_map(|(_, service)| service).any(is_anothers),
        Some(Reference::Backend(service)) => is_anothers(service),
        Some(Reference::Subjects(subjects)) => {
            subjects.iter().flatten().any(|it| is_anothers(&ObjectId::core("ServiceAccount", &it.namespace, &it.name)))
        }
        Some(Reference::Claim { .. }) | None => false,
    }
}

/// In a namespace where this name is known to be someone else's too.
fn is_where_another_writes(facts: &Facts, object: &Meta, manager: &str) -> bool {
    let Some(namespace) = object.id.namespace() else { return false };
    let is_near = facts.is_at_home(object) || facts.inventory.resource_namespaces.contains(&Some(namespace.into()));
    // Near the release, that explains only a name which the operator was never seen to use.
    let learnt = &facts.inventory.learnt_managers;
    let is_too_near = is_near && (learnt.is_empty() || learnt.includes(manager));
    let runs_here = |other: &Neighbour| other.id.is_in(namespace) && other.may_write_as(manager);
    !is_too_near
        && !COMMON_NAMESPACES.contains(&namespace)
        && (facts.earlier_writers.contains(&(namespace, manager)) || facts.neighbours.iter().any(runs_here))
}
