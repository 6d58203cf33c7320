//! Evidence from what a dunnage package says of itself.

use crate::{
    model::OperandScope,
    object::meta::Meta,
    ownership::{
        facts::Facts,
        plan::{Evidence, Relation},
    },
};

/// The rollback hook of a revision that holds CRDs saves a copy of each.
pub fn rollback_copy(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let inventory = facts.inventory;
    if !inventory.declared || !object.id.is("", "ConfigMap") || !facts.is_at_home(object) {
        return None;
    }
    let crd = object.id.name.strip_prefix("dunnage-")?.strip_prefix(&inventory.release.name)?.strip_prefix('-')?;
    inventory.crd(crd).and_then(|_| Relation::Attached.because("left by the release's rollback hook"))
}

pub fn operand(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (inventory, id) = (facts.inventory, &object.id);
    let plural = facts.snapshot.resource_of(id)?.split('.').next()?;
    let operand = inventory.operands.iter().find(|operand| {
        let is_in_scope = match operand.scope {
            OperandScope::Watched => inventory.watched.covers(id.namespace()),
            OperandScope::Own => facts.is_at_home(object),
            OperandScope::Cluster => id.namespace.is_none(),
        };
        (operand.plural.as_str(), operand.group.as_str()) == (plural, id.group())
            && is_in_scope
            && (operand.name.as_ref() == Some(&id.name) || object.matches(&operand.labels))
    })?;
    let (relation, other) = match operand.scope {
        OperandScope::Own => {
            let mut releases = facts.overlapping_releases().map(|other| &other.release);
            (Relation::Attached, releases.find(|other| id.is_in(&other.namespace)))
        }
        _ => (Relation::Operand, facts.other_watcher(id.namespace())),
    };
    if let Some(other) = other {
        return Relation::Shared.because(format!("the release {other} has the same operands here"));
    }
    if let Some(hidden) = facts.releases_hidden_by() {
        return Relation::Shared.because(format!("{hidden} could not be listed, so another release may have it"));
    }
    relation.because("a declared operand")
}
