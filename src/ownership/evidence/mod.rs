//! Who made an object. Whether it is deleted is another question, for `policy`. A similar name is no evidence.

mod declared;
mod hints;
mod installed;
mod owned;
mod references;

pub use self::declared::operand as declared_operand;
use super::{
    facts::Facts,
    plan::{Entry, Evidence, Relation},
};
use crate::object::{kinds, meta::Meta};

/// One way for an object to be the release's.
type Rule = fn(&Facts, &Meta) -> Option<Evidence>;

/// What the installer recorded. The first that applies counts.
const INSTALLED: [Rule; 10] = [
    installed::annotated,
    installed::taken_by_another_release,
    installed::needed_by_another_operator,
    installed::created_for_release,
    installed::installer_object,
    installed::labelled_by_installer,
    installed::in_bundle,
    installed::hook,
    installed::aggregated_role_made_again,
    installed::named_without_annotations,
];

/// What the release's pods made. The first that is not weak counts, or else the first.
const MADE: [Rule; 9] = [
    declared::rollback_copy,
    declared::operand,
    references::claim_of_stateful_set,
    references::to_services_or_accounts,
    references::endpoints,
    references::held_lease,
    hints::made_by_hook_job,
    hints::written_by_operator,
    hints::labelled,
];

/// `earlier` is the object's entry from the last look.
pub fn best(facts: &Facts, object: &Meta, earlier: Option<&Entry>) -> Option<Evidence> {
    use Relation::{Attached, Operand, Owned, Shared, Weak};
    let direct = direct(facts, object);
    let is = |relations: &[Relation]| direct.as_ref().is_some_and(|direct| relations.contains(&direct.relation));
    if direct.is_some() && !is(&[Operand, Attached, Owned, Weak]) {
        return direct;
    }
    if let Some(owned) = owned::by_what_is_deleted(facts, object) {
        return Some(owned);
    }
    let remembered = earlier.filter(|earlier| !earlier.is(Weak) && !earlier.is(Shared));
    // Its owner also owned something that stays, and so was deleted without its dependents.
    let was_orphaned = object.owners.is_empty() && earlier.is_some_and(|it| it.is(Owned) && it.is_deleted());
    if is(&[Operand, Attached, Owned]) && !was_orphaned {
        return direct;
    }
    remembered.map(|earlier| earlier.evidence.clone()).or(direct)
}

/// The evidence on the object itself, apart from its owners.
fn direct(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if let Some(release) = object.record_of() {
        return Relation::Record
            .because("Helm's record of the release")
            .filter(|_| facts.inventory.is_release(&release));
    }
    if object.id.kind == kinds::CRD {
        return facts.inventory.crd(&object.id.name).and_then(|_| Relation::Crd.because("a CRD of the release"));
    }
    let installed = INSTALLED.iter().find_map(|rule| rule(facts, object));
    let is_weak = |evidence: &Evidence| evidence.relation == Relation::Weak;
    if facts.crd_of(object.id.group(), &object.id.kind).is_some() && installed.as_ref().is_none_or(is_weak) {
        return Relation::Resource.because("a resource of the release's CRD");
    }
    if installed.is_some() || facts.other_holder(object).is_some() {
        return installed;
    }
    MADE.iter().filter_map(|rule| rule(facts, object)).min_by_key(is_weak)
}
