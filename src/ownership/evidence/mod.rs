//! Who made an object. Whether it is deleted is another question, for `policy`. A similar name is no evidence.
//!
//! Each function is the [`Rule`] of its name.

mod applied;
mod crds;
mod declared;
mod explained;
mod hints;
mod installed;
mod owned;
mod references;
mod tracked;

pub use self::declared::declared_operand;
use super::{
    facts::Facts,
    plan::{Entry, Evidence, Relation},
    rule::{Rule, Strength},
};
use crate::object::{kinds, meta::Meta};

/// One way for an object to be the release's.
type Test = fn(&Facts, &Meta) -> Option<Evidence>;

/// Of a CRD. The first that applies counts.
const CRDS: [Test; 6] = [
    crds::recorded_crd,
    crds::inferred_crd,
    crds::packaged_crd,
    crds::reconciled_crd,
    tracked::tracked,
    hints::field_manager,
];

/// Of a custom resource that the installer did not make. The first that applies counts.
const RESOURCES: [Test; 2] = [crds::declared_resource, crds::reconciled_resource];

/// What the installer recorded. The first that applies counts.
const INSTALLED: [Test; 13] = [
    applied::controller,
    applied::disputed,
    applied::applied,
    installed::annotated,
    installed::taken_by_another,
    installed::needed_by_another,
    installed::created_for_release,
    installed::installer_object,
    installed::labelled_by_installer,
    installed::in_bundle,
    installed::hook,
    installed::made_again,
    installed::unannotated,
];

/// What the release's pods made. The first that is not weak counts, or else the first.
const MADE: [Test; 11] = [
    declared::rollback_copy,
    declared::declared_operand,
    references::stateful_set_claim,
    references::refers_to_release,
    references::endpoints,
    references::held_lease,
    tracked::tracked,
    hints::hook_job,
    hints::field_manager,
    hints::labelled,
    references::bound_volume,
];

/// `earlier` is the object's entry from the last look.
pub fn best(facts: &Facts, object: &Meta, earlier: Option<&Entry>) -> Option<Evidence> {
    let found = found(facts, object, earlier);
    let is_doubtful = |found: &Evidence| {
        matches!(found.relation, Relation::Weak | Relation::Shared)
            || matches!(found.rule, Rule::BoundVolume | Rule::InferredCrd)
            || found.rule.needs_backup()
    };
    declared::included(facts, object).filter(|_| found.as_ref().is_none_or(is_doubtful)).or(found)
}

fn found(facts: &Facts, object: &Meta, earlier: Option<&Entry>) -> Option<Evidence> {
    use Relation::{Attached, Operand, Owned, Shared, Weak};
    let direct = direct(facts, object);
    let is = |relations: &[Relation]| direct.as_ref().is_some_and(|direct| relations.contains(&direct.relation));
    if direct.is_some() && !is(&[Operand, Attached, Owned, Weak]) {
        return direct;
    }
    if let Some(owned) = owned::owned(facts, object) {
        return Some(owned);
    }
    // Its owner also owned something that stays, and so was deleted without its dependents.
    let was_orphaned = object.owners.is_empty() && earlier.is_some_and(|it| it.is(Owned) && it.is_deleted());
    // Whoever took Helm's annotations off meant something by it.
    let was_released = direct.as_ref().is_some_and(|direct| matches!(direct.rule, Rule::Unannotated | Rule::Disputed));
    if was_released || (is(&[Operand, Attached, Owned]) && !was_orphaned) {
        return direct;
    }
    let earlier = earlier.filter(|earlier| !earlier.is(Weak) && !earlier.is(Shared));
    earlier.and_then(|earlier| remembered(&earlier.evidence)).or(direct)
}

/// Anyone who may edit a stored plan can write into it, so what only that says counts for little.
fn remembered(earlier: &Evidence) -> Option<Evidence> {
    if earlier.is_checked {
        return Some(earlier.clone());
    }
    let relation = match earlier.relation {
        _ if earlier.rule == Rule::Included => return None,
        Relation::Record | Relation::Installed | Relation::Resource | Relation::Crd => Relation::Attached,
        other => other,
    };
    match earlier.rule {
        Rule::Remembered => Rule::Remembered.shows(relation, &earlier.reason),
        _ => Rule::Remembered.shows(relation, format!("remembered from an earlier run: {}", earlier.reason)),
    }
}

/// The evidence on the object itself, apart from its owners.
fn direct(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let first = |tests: &[Test]| tests.iter().find_map(|test| test(facts, object));
    if object.record_of().is_some() {
        return installed::record(facts, object);
    }
    if object.id.kind == kinds::CRD {
        return first(&CRDS);
    }
    let installed = first(&INSTALLED);
    let is_weak = |evidence: &Evidence| evidence.relation == Relation::Weak;
    if facts.crd_of(object.id.group(), &object.id.kind).is_some() && installed.as_ref().is_none_or(is_weak) {
        return first(&RESOURCES);
    }
    if installed.is_some() || facts.other_holder(object).is_some() {
        return installed;
    }
    // Labels come last, so that they cannot explain away what another rule doubts.
    let rank = |made: &Evidence| (made.rule == Rule::Labelled && made.relation == Relation::Shared, is_weak(made));
    let made = MADE.iter().filter_map(|test| test(facts, object)).min_by_key(rank)?;
    // A hint says better what the object is for, and a stamp makes it certain.
    let is_stamped = || tracked::tracked(facts, object).is_some_and(|stamp| stamp.relation == Relation::Operand);
    if made.relation == Relation::Attached && made.strength() == Strength::Hint && is_stamped() {
        return Rule::Tracked.shows(made.relation, format!("the release created it, and {}", made.reason));
    }
    Some(made)
}
