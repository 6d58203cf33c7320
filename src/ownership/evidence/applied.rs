//! Evidence on a release that was applied as plain objects, and on what would apply it again.

use crate::{
    object::{gitops, meta::Meta},
    ownership::{
        facts::Facts,
        other_installs::Neighbour,
        plan::{Evidence, Relation},
        rule::Rule,
    },
};

pub fn controller(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let is_it = facts.inventory.is_controller(&object.id) && facts.inventory.ships(&object.id);
    Rule::Controller.shows(Relation::Installed, "it would put the release back").filter(|_| is_it)
}

pub fn disputed(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let dispute = facts.inventory.disputed.get(&object.uid)?;
    let relation = if dispute.is_anothers { Relation::Shared } else { Relation::Weak };
    Rule::Disputed.shows(relation, format!("the release names it, but {}", dispute.reason))
}

pub fn applied(facts: &Facts, object: &Meta) -> Option<Evidence> {
    if !facts.inventory.has_applied(object) {
        return None;
    }
    let has_role = |other: &&Neighbour| facts.snapshot.rbac.binds(other.account, &object.id);
    if let Some(other) = facts.neighbours.iter().find(has_role) {
        return Rule::Applied.shows(Relation::Shared, format!("the {} has this role too", other.id));
    }
    // An apply takes over whatever has the name.
    let may_be_taken_over = gitops::applier(object).is_none() || object.id.is("", "Namespace");
    let relation =
        if may_be_taken_over && facts.predates_apply(object) { Relation::Named } else { Relation::Installed };
    Rule::Applied.shows(relation, "applied with the release")
}
