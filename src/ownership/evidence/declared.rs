//! Evidence from what a dunnage package says of itself, or the user of it.

use crate::{
    model::OperandScope,
    object::{kinds, meta::Meta},
    ownership::{
        facts::Facts,
        field_managers,
        plan::{Evidence, Relation},
        rule::Rule,
    },
};

/// The rollback hook of a revision that holds CRDs saves a copy of each.
pub fn rollback_copy(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    if !inventory.declared || !object.id.is("", "ConfigMap") || !facts.is_at_home(object) {
        return None;
    }
    let crd = object.id.name.strip_prefix("dunnage-")?.strip_prefix(&inventory.release.name)?.strip_prefix('-')?;
    inventory.crd(crd).and_then(|_| Rule::RollbackCopy.shows(Relation::Attached, "left by the release's rollback hook"))
}

pub fn declared_operand(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (inventory, id) = (facts.inventory, &object.id);
    let plural = facts.snapshot.plural_of(id)?;
    let operand = inventory.operands.iter().find(|operand| {
        let is_in_scope = match operand.scope {
            OperandScope::Watched => inventory.watched.covers(id.namespace()),
            OperandScope::Own => facts.is_at_home(object),
            OperandScope::Cluster => id.namespace.is_none(),
        };
        (operand.plural.as_str(), operand.group.as_str()) == (plural, id.group())
            && is_in_scope
            && (operand.name.as_deref() == Some(&id.name) || object.matches(&operand.labels))
    })?;
    let (relation, other) = match operand.scope {
        OperandScope::Own => {
            let mut releases = facts.overlapping_releases().map(|other| &other.release);
            (Relation::Attached, releases.find(|other| id.is_in(&other.namespace)))
        }
        _ => (Relation::Operand, facts.other_watcher(id.namespace())),
    };
    if facts.is_known_unmade(object) && field_managers::of(object).any(field_managers::is_human) {
        let reason = "it looks like a declared operand, but tracking shows that the operator did not make it";
        return Rule::DeclaredOperand.shows(Relation::Shared, reason);
    }
    if let Some(other) = other {
        return Rule::DeclaredOperand
            .shows(Relation::Shared, format!("the release {other} has the same operands here"));
    }
    if let Some(hidden) = facts.releases_hidden_by() {
        return Rule::DeclaredOperand
            .shows(Relation::Shared, format!("{hidden} could not be listed, so another release may have it"));
    }
    Rule::DeclaredOperand.shows(relation, "a declared operand")
}

pub fn included(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !facts.choices.includes(&object.id, facts.inventory.home()) || object.record_of().is_some() {
        return None;
    }
    let relation = if object.id.kind == kinds::CRD { Relation::Crd } else { Relation::Attached };
    Rule::Included.shows(relation, "--include names it")
}
