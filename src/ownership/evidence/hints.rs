//! Evidence that is inferred from field managers, labels and times. Anyone can write those, so several must agree.

use super::explained;
use crate::{
    object::{kinds, kinds::key, listing::Lookup, meta::Meta},
    ownership::{
        facts::Facts,
        field_managers,
        plan::{Evidence, Relation},
        rule::Rule,
        trust::Trust,
    },
};

pub fn hook_job(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !object.id.is("", "Secret") || !facts.is_at_home(object) || !object.owners.is_empty() {
        return None;
    }
    let jobs: Vec<_> = facts.inventory.jobs.iter().filter(|job| job.names(&object.id.name)).collect();
    if let Some(job) = jobs.iter().find(|job| job.made(object) && !facts.may_be_unmade(object)) {
        let reason = format!("the hook {} names it, and its program made it as it ran", job.name);
        return Rule::HookJob.shows(Relation::Attached, reason);
    }
    let is_by_a_program =
        facts.inventory.may_create_secrets && field_managers::made_by_program(object) && !facts.is_old(object);
    let job = jobs.iter().find(|job| is_by_a_program || job.may_have_made(object))?;
    Rule::HookJob.shows(Relation::Weak, format!("the Job {} names it", job.name))
}

pub fn field_manager(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (ours, others): (Vec<_>, Vec<_>) =
        field_managers::writers(object).partition(|manager| facts.trust(&manager.name).is_some());
    let (trust, manager) = ours.iter().filter_map(|it| Some((facts.trust(&it.name)?, it.name.as_str()))).min()?;
    if !facts.may_create(&facts.inventory.grants, &object.id)
        || others.iter().any(|other| field_managers::is_likelier_creator(object, other, &ours))
    {
        return None;
    }
    // Within the release's first second only the resourceVersion dates an object, and another's write has replaced that.
    let is_undated = trust == Trust::Certain && !others.is_empty();
    if facts.is_old_for_certain(object) || (facts.is_old(object) && !is_undated) {
        let is_plain = trust == Trust::Certain && others.is_empty() && object.owners.is_empty();
        let reason = format!("written by `{manager}`, but older than the release (see --include)");
        return Rule::FieldManager
            .shows(Relation::Shared, reason)
            .filter(|_| is_plain && facts.other_maker(object) == Lookup::Absent);
    }
    let is_unmade = facts.is_known_unmade(object);
    let is_common = ours.iter().all(|it| facts.trust(&it.name) == Some(Trust::Possible));
    if is_common && (is_unmade || explained::by_someone_else(facts, object, manager)) {
        return None;
    }
    let doubt = |why: &str| Rule::FieldManager.shows(Relation::Weak, format!("written by `{manager}`, {why}"));
    let is_enough = trust == Trust::Certain || (trust == Trust::Likely && kinds::is_plumbing(&object.id));
    match (facts.other_maker(object), others.first()) {
        (Lookup::Found(other), _) if facts.is_at_home(object) => {
            doubt(&format!("as this release and the {other} both are"))
        }
        (Lookup::Found(other), _) if other.namespace == object.id.namespace => None,
        (Lookup::Found(other), _) => Rule::FieldManager
            .shows(Relation::Shared, format!("the {other} runs the same program, and may have made it")),
        (_, Some(other)) => doubt(&format!("which may be the release's program, and also by `{}`", other.name)),
        _ if is_unmade => doubt("the release's program, though tracking did not stamp it"),
        (Lookup::Absent, None)
            if is_enough && !field_managers::may_have_hidden_creator(object) && !facts.may_be_unmade(object) =>
        {
            Rule::FieldManager.shows(Relation::Operand, format!("made by `{manager}`, the release's own program"))
        }
        _ => doubt("which may be the release's program"),
    }
}

pub fn labelled(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    let names_release = [key::INSTANCE, "release"].iter().any(|key| object.label(key) == Some(&inventory.release.name));
    if !names_release || facts.is_old(object) {
        return None;
    }
    let names_chart = inventory.chart_labels.iter().any(|(key, value)| object.label(key) == Some(value));
    // A release's name is unique only in its namespace.
    if !facts.is_at_home(object) && (!names_chart || facts.has_namesake) {
        return None;
    }
    if explained::by_its_writers(facts, object) {
        let writer = field_managers::of(object).next().filter(|_| object.owners.is_empty())?;
        return Rule::Labelled.shows(Relation::Shared, format!("it has the release's label, but `{writer}` made it"));
    }
    if !facts.is_at_home(object) {
        return Rule::Labelled.shows(Relation::Weak, "it has the release's labels, outside its namespace");
    }
    // A writer that is not known to be the operator is someone else, and a library's name could be anyone.
    let is_operator = |name: &str| {
        inventory.field_managers.iter().any(|program| field_managers::is_named_after(program, name))
            || facts.trust(name) >= Some(Trust::Likely)
    };
    let is_made_by_operator = field_managers::made_by_program(object)
        && field_managers::of(object).all(is_operator)
        && facts.may_create(&inventory.grants, &object.id)
        && facts.other_maker(object) == Lookup::Absent;
    if names_chart && is_made_by_operator && !facts.may_be_unmade(object) {
        return Rule::Labelled.shows(Relation::Operand, "the release's program made it with the release's labels");
    }
    Rule::Labelled.shows(Relation::Weak, "it has the release's label, which anyone can set")
}
