//! CRDs that came with the release, although its record does not list them.

use crate::{
    object::{kinds, meta::Meta},
    ownership::{
        choices::Choices,
        field_managers,
        inventory::{Inventory, Source},
        reconciles::reports_on,
        snapshot::Snapshot,
        trust,
        trust::Trust,
    },
};

/// Helm creates `crds/`, and dunnage all CRDs, this long before the release's first record, as a rule.
pub const LEAD_SECONDS: i64 = 10;
/// And this long at most, where they are large and the machine is slow.
const LONGEST_LEAD_SECONDS: i64 = 300;

/// Says whether it found any.
pub fn learn(inventory: &mut Inventory, choices: &Choices, snapshot: &Snapshot) -> bool {
    let trusted = trust::by_manager(inventory, snapshot);
    let is_by_operator = |crd: &Meta| {
        inventory.installed_at.is_some_and(|installed_at| crd.created > installed_at)
            && field_managers::made_by_program(crd)
            && field_managers::of(crd).all(|name| trusted.get(name) == Some(&Trust::Certain))
    };
    let is_unlisted = |crd: &&Meta| crd.id.kind == kinds::CRD && inventory.crd(&crd.id.name).is_none();
    let mut found = Vec::new();
    for crd in snapshot.objects().filter(is_unlisted) {
        if inventory.is_annotated_on(crd) && !inventory.declared {
            found.push((crd.id.clone(), Source::Manifest));
        } else if choices.includes(&crd.id, inventory.home())
            || snapshot.shows_maker(inventory, crd)
            || is_by_operator(crd)
            || is_from_subchart(inventory, snapshot, crd)
        {
            found.push((crd.id.clone(), Source::Folder));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    let has_found = !found.is_empty();
    for (id, source) in found {
        inventory.inferred_crds.insert(id.name.to_string());
        inventory.ship(id, source, false);
    }
    has_found
}

/// Helm's record omits subcharts, so their `crds/` are known by who made them, when, and for whose RBAC.
fn is_from_subchart(inventory: &Inventory, snapshot: &Snapshot, crd: &Meta) -> bool {
    let Some(installed_at) = inventory.installed_at else { return false };
    let lead = installed_at.as_second() - crd.created.as_second();
    let is_unclaimed = crd.written_by_helm()
        && crd.release().is_none()
        && snapshot.covers("secrets", None)
        && !snapshot.shipped_by_others.iter().any(|(_, id)| id.key() == crd.id.key());
    if !inventory.may_lack_crds() || !is_unclaimed || !(0..=LONGEST_LEAD_SECONDS).contains(&lead) {
        return false;
    }
    let group = crd.id.name.split_once('.').map_or("", |(_, group)| group);
    let is_named = inventory.has_subcharts && inventory.grants.iter().any(|grant| grant.rule.names_group(group));
    // A release that began between the two may have brought it.
    let came_between = |record: &Meta| {
        (crd.created..=installed_at).contains(&record.created)
            && record.label("version") == Some("1")
            && record.record_of().is_some_and(|release| !inventory.is_release(&release))
    };
    (is_named && lead <= LEAD_SECONDS)
        || (reports_on(&inventory.grants, &crd.id.name) && !snapshot.objects().any(came_between))
}
