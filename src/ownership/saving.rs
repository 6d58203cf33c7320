//! Which of the objects that are deleted go into the backup.

use super::{
    field_managers,
    plan::{Entry, Plan, Relation, Stage},
    rule::{Rule, Strength},
    snapshot::Snapshot,
};
use crate::object::{kinds, meta::Meta};

/// What the backup of a plan holds, and what it cannot.
#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub objects: usize,
    pub secrets: usize,
    /// The installer's records are among them.
    pub has_values: bool,
    /// Volume claims that are deleted.
    pub volumes: usize,
    /// Custom resources that are deleted and have finalizers.
    pub finalized: usize,
}

impl Saving {
    pub(super) fn of(plan: &Plan, snapshot: &Snapshot) -> Self {
        let mut saving = Self::default();
        let live = plan.deleted().filter_map(|entry| Some((entry, snapshot.seen(&entry.uid)?)));
        for (entry, object) in live.filter(|(entry, object)| is_saved(plan, entry, object)) {
            saving.objects += 1;
            saving.secrets += usize::from(object.id.is("", "Secret"));
            saving.has_values |= entry.is(Relation::Record);
            saving.volumes += usize::from(object.id.is("", kinds::CLAIM));
            saving.finalized += usize::from(entry.is(Relation::Resource) && !object.finalizers.is_empty());
        }
        saving
    }
}

/// What is not saved, a controller or the installer makes again from what is.
pub fn is_saved(plan: &Plan, entry: &Entry, object: &Meta) -> bool {
    let (id, rule) = (&object.id, entry.evidence.rule);
    if plan.choices.is_undoing() {
        // The install is to leave nothing, so only a guess is worth a file.
        return rule.needs_backup();
    }
    let is_by_kubernetes = !object.managers.is_empty() && field_managers::of(object).next().is_none();
    let is_a_run = id.is("", "Pod") || id.is("batch", "Job");
    match entry.evidence.relation {
        _ if matches!(rule, Rule::HeldLease | Rule::BoundVolume | Rule::MadeAgain | Rule::RollbackCopy) => false,
        Relation::Named if rule == Rule::Hook && is_a_run => false,
        _ if entry.stage == Stage::Resource && rule != Rule::Owned => true,
        Relation::Installed | Relation::Named => !plan.inventory.conventions.makes_again(id, rule),
        _ if kinds::holds_data(id) => true,
        // An installer that installs by itself also makes again what those objects own.
        Relation::Owned if entry.stage == Stage::Release && !plan.inventory.conventions.installs_from.is_empty() => {
            false
        }
        Relation::Owned if is_by_kubernetes || is_a_run => false,
        _ => !id.is("coordination.k8s.io", "Lease") || entry.evidence.strength() == Strength::Hint,
    }
}
