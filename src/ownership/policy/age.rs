//! What is older than a release is not that release's work.

use super::{by_flag, keep};
use crate::{
    object::{kinds::key, listing::Lookup, meta::Meta},
    ownership::{
        choices::Decision,
        facts::Facts,
        inventory::CrdUse,
        learn::CRD_LEAD_SECONDS,
        plan::{Action, Evidence, Relation},
        rule::Rule,
    },
    spec::OnUninstall,
};

/// What stands against deleting it for its age.
pub fn objection(facts: &Facts, object: &Meta, evidence: &Evidence, crd: Option<&CrdUse>) -> Option<Action> {
    let choices = facts.choices;
    let is_old = match evidence.relation {
        _ if evidence.rule == Rule::BoundVolume => false,
        Relation::Adopted => true,
        _ if matches!(evidence.rule, Rule::Remembered | Rule::Tracked) => facts.is_old_for_certain(object),
        Relation::Installed if object.annotation(key::CREATED_FOR).is_some() => false,
        Relation::Installed => choices.is_undoing() && facts.is_old_for_certain(object),
        Relation::Owned => false,
        Relation::Named => facts.is_old_for_certain(object),
        _ if facts.inventory.installed_at.is_none() && !facts.is_old_for_certain(object) => {
            let action = by_flag(choices.older, "older", "the release's age is not known, so this may be older");
            return Some(action).filter(|action| *action != Action::Delete);
        }
        // Within the release's first second, a custom resource is younger only if its CRD is.
        Relation::Resource if crd.is_some_and(|crd| came_with_release(facts, crd)) => facts.is_old_for_certain(object),
        // An operator takes its Lease as it starts, which can be within that second.
        Relation::Attached if evidence.rule == Rule::DeclaredOperand => facts.is_old_for_certain(object),
        _ => facts.is_old(object) || facts.is_old_for_certain(object),
    };
    let blocks = crd.is_some_and(|crd| crd.on_uninstall == OnUninstall::Block)
        && choices.resources.is_none()
        && !choices.is_undoing();
    if !is_old || blocks || choices.older == Some(Decision::Delete) {
        return None;
    }
    Some(keep("it is older than the release (see --older)"))
}

fn came_with_release(facts: &Facts, crd: &CrdUse) -> bool {
    let (Lookup::Found(live), Some(installed_at)) = (facts.live_crd(&crd.name), facts.inventory.installed_at) else {
        return false;
    };
    (live.written_by_helm() || facts.inventory.has_applied(live))
        && installed_at.as_second() - live.created.as_second() <= CRD_LEAD_SECONDS
}
