//! Whether an object that evidence relates to the release is deleted. Every `Keep` gives its reason.

mod age;
mod crds;
mod data;
mod resources;

pub use self::data::{kept_applications, keys_to_kept_volumes};
use super::{
    choices::{Decision, GitOps},
    facts::Facts,
    plan::{Action, Evidence, Relation},
    rule::Rule,
};
use crate::object::{kinds, meta::Meta};

fn keep(rule: impl Into<String>) -> Action {
    Action::Keep(rule.into())
}

/// What a flag says, or else the question.
fn by_flag(decision: Option<Decision>, flag: &str, situation: &str) -> Action {
    match decision {
        Some(Decision::Delete) => Action::Delete,
        Some(Decision::Keep) => keep(format!("{situation}, and --{flag} says keep")),
        None => Action::Ask(format!("{situation}. Add --{flag} keep or --{flag} delete")),
    }
}

/// The flag, or else the chart's value.
fn elsewhere(facts: &Facts) -> Option<Decision> {
    facts.choices.elsewhere.or(facts.inventory.values.elsewhere)
}

/// What on an object asks for it to be kept, unless --include-kept overrules that.
fn keep_policy(facts: &Facts, object: &Meta) -> Option<&'static str> {
    let asks = object.asks_to_be_kept() || facts.shipped(&object.id).any(|shipped| shipped.keep);
    if !asks || facts.choices.include_kept {
        return None;
    }
    match facts.inventory.conventions.applies && !object.asks_to_be_kept() {
        true => Some("it tells Argo CD or Flux not to delete it"),
        false => Some("it has helm.sh/resource-policy: keep"),
    }
}

/// The release cannot go while this stays, so there is no keeping it.
fn controller(facts: &Facts, object: &Meta) -> Action {
    if facts.choices.excludes(&object.id, facts.inventory.home()) {
        return Action::Ask("it would put the release back, so --exclude cannot keep it".into());
    }
    match facts.choices.gitops.contains(&GitOps::Delete) {
        true => Action::Delete,
        false => Action::Ask("it would put the release back. Add --gitops delete to remove it too".into()),
    }
}

/// `None` if the object is not the release's after all.
pub fn decide(facts: &Facts, object: &Meta, evidence: &Evidence) -> Option<Action> {
    if facts.choices.before.as_ref().is_some_and(|before| before.had(object)) {
        return Some(keep("it was there before the install"));
    }
    if evidence.rule == Rule::Controller {
        return Some(controller(facts, object));
    }
    if facts.choices.excludes(&object.id, facts.inventory.home()) {
        return Some(keep("--exclude names it"));
    }
    let has_staying_owner = facts.staying_owner(object).is_some();
    let crd = facts.crd_of(object.id.group(), &object.id.kind);
    match evidence.relation {
        Relation::Record => return Some(Action::Delete),
        Relation::Crd => return crds::decide(facts, object),
        Relation::Shared => return Some(keep(&evidence.reason)),
        _ if object.id.kind == kinds::CRD && evidence.relation != Relation::Weak => {
            return Some(crds::unlisted(facts, object));
        }
        _ if facts.choices.includes(&object.id, facts.inventory.home()) => {
            return Some(included(facts, object, evidence));
        }
        // What an owner outside the release controls is that owner's.
        Relation::Weak | Relation::Operand | Relation::Attached
            if has_staying_owner && !facts.has_owner_in_plan(object) && evidence.rule != Rule::Tracked =>
        {
            return None;
        }
        Relation::Weak if !has_staying_owner => return Some(Action::Suspect),
        Relation::Resource if crd.is_some_and(|crd| resources::is_bystander(facts, object, crd)) => return None,
        _ => {}
    }
    if let Some(rule) = reason_to_keep(facts, object, evidence) {
        return Some(keep(rule));
    }
    let action = match crd {
        Some(crd) => resources::decide(facts, object, evidence, crd),
        None => data::decide(facts, object, evidence),
    };
    if matches!(action, Action::Keep(_)) {
        return Some(action);
    }
    Some(age::objection(facts, object, evidence, crd).unwrap_or(action))
}

/// The user's word settles every doubt, but not that another holds it, nor what a namespace holds.
fn included(facts: &Facts, object: &Meta, evidence: &Evidence) -> Action {
    match held_by_another(facts, object, evidence) {
        Some(holder) => keep(holder),
        None if object.id.is("", "Namespace") => data::decide(facts, object, evidence),
        None => Action::Delete,
    }
}

fn held_by_another(facts: &Facts, object: &Meta, evidence: &Evidence) -> Option<String> {
    let ignores_owners = evidence.relation == Relation::Installed && facts.inventory.conventions.annotates;
    let owner = facts.staying_owner(object).filter(|_| !ignores_owners);
    facts
        .other_holder(object)
        .or_else(|| owner.map(|owner| format!("its owner, the {} {}, is kept", owner.kind, owner.name)))
}

/// Why an object of any kind stays, whatever else is known of it.
fn reason_to_keep(facts: &Facts, object: &Meta, evidence: &Evidence) -> Option<String> {
    if let Some(holder) = held_by_another(facts, object, evidence) {
        return Some(holder);
    }
    if let Some(volume) = facts.keys.get(&object.id) {
        return Some(format!("pods read it beside {volume}, and the data may need it (see --volumes)"));
    }
    let is_from_failed_install = facts.choices.is_undoing() && !facts.is_old_for_certain(object);
    keep_policy(facts, object)
        .filter(|_| !is_from_failed_install)
        .map(|policy| format!("{policy} (see --include-kept)"))
}
