//! Evidence that is inferred from field managers, labels and times. Anyone can write those, so several must agree.

use crate::{
    object::{kinds::key, listing::Lookup, meta::Meta},
    ownership::{
        facts::Facts,
        field_managers,
        inventory::Inventory,
        plan::{Evidence, Relation},
    },
};

pub fn made_by_hook_job(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !object.id.is("", "Secret") || !facts.is_at_home(object) || !object.owners.is_empty() {
        return None;
    }
    let jobs: Vec<_> = facts.inventory.jobs.iter().filter(|job| job.names(&object.id.name)).collect();
    if let Some(job) = jobs.iter().find(|job| job.made(object)) {
        return Relation::Attached
            .because(format!("the hook {} names it, and its program made it as it ran", job.name));
    }
    let is_by_a_program =
        facts.inventory.may_create_secrets && field_managers::made_by_program(object) && !facts.is_old(object);
    let job = jobs.iter().find(|job| is_by_a_program || job.may_have_made(object))?;
    Relation::Weak.because(format!("the Job {} names it", job.name))
}

fn is_named_after_program(inventory: &Inventory, manager: &str) -> bool {
    inventory.field_managers.contains(manager)
        || inventory.field_managers.iter().any(|program| field_managers::writes_as(program, manager))
}

pub fn written_by_operator(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (inventory, id) = (facts.inventory, &object.id);
    let manager = field_managers::of(object).next()?;
    let may_be_ours = |name: &str| is_named_after_program(inventory, name) || inventory.status_managers.contains(name);
    if !field_managers::made_by_program(object)
        || !field_managers::of(object).all(may_be_ours)
        || facts.is_old(object)
        || !facts.may_create(&inventory.grants, id)
    {
        return None;
    }
    let is_particular = field_managers::of(object)
        .all(|name| inventory.field_managers.contains(name) && !field_managers::is_generic(name));
    let is_near =
        facts.is_at_home(object) || id.namespace.is_none() || inventory.resource_namespaces.contains(&id.namespace);
    match facts.other_maker(object) {
        Lookup::Found(other) if facts.is_at_home(object) => {
            Relation::Weak.because(format!("written by `{manager}`, as this release and the {other} both are"))
        }
        Lookup::Found(other) if other.namespace == id.namespace => None,
        Lookup::Found(other) => {
            Relation::Shared.because(format!("the {other} runs the same program, and may have made it"))
        }
        Lookup::Absent if is_particular && !field_managers::may_have_hidden_creator(object) => {
            Relation::Operand.because(format!("made by `{manager}`, the release's own program"))
        }
        _ if is_particular || is_near => {
            Relation::Weak.because(format!("written by `{manager}`, which may be the release's program"))
        }
        _ => None,
    }
}

pub fn labelled(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    let names_release = [key::INSTANCE, "release"].iter().any(|key| object.label(key) == Some(&inventory.release.name));
    if !names_release || facts.is_old(object) {
        return None;
    }
    let names_chart = inventory.chart_labels.iter().any(|(key, value)| object.label(key) == Some(value));
    if !facts.is_at_home(object) {
        // A release's name is unique only in its namespace.
        if !names_chart || facts.has_namesake {
            return None;
        }
        return Relation::Weak.because("it has the release's labels, outside its namespace");
    }
    // A writer that is not known to be the operator is someone else, and a library's name could be anyone.
    let is_operator = |name: &str| {
        is_named_after_program(inventory, name)
            || (inventory.status_managers.contains(name) && !field_managers::is_generic(name))
    };
    let is_made_by_operator = field_managers::made_by_program(object)
        && field_managers::of(object).all(is_operator)
        && facts.may_create(&inventory.grants, &object.id)
        && facts.other_maker(object) == Lookup::Absent;
    if names_chart && is_made_by_operator {
        return Relation::Operand.because("the release's program made it with the release's labels");
    }
    Relation::Weak.because("it has the release's label, which anyone can set")
}
