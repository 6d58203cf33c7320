//! Evidence on a release that was applied as plain objects, and on what would apply it again.

use crate::{
    object::{kinds::ObjectId, meta::Meta},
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
    let is_bound = |other: &&Neighbour| facts.snapshot.rbac.is_subject(other.account, &object.id);
    if let Some(other) = facts.neighbours.iter().find(is_bound) {
        return Rule::Applied.shows(Relation::Shared, format!("the {} has rights by it", other.id));
    }
    if let Some(user) = outside_user(facts, object) {
        return Rule::Applied.shows(Relation::Shared, format!("the {user} uses it"));
    }
    // An apply takes over whatever has the name, and a controller marks that as its own.
    let relation = if facts.predates_apply(object) { Relation::Named } else { Relation::Installed };
    Rule::Applied.shows(relation, "applied with the release")
}

/// One with an owner may be an operand, which goes with the release.
fn outside_user<'a>(facts: &'a Facts, object: &Meta) -> Option<&'a ObjectId> {
    let users = facts.snapshot.workloads.iter().filter(|(_, workload)| workload.may_need(&object.id));
    let is_outside = |user: &&Meta| user.owners.is_empty() && !user.deleting && !facts.inventory.ships(&user.id);
    users.filter_map(|(uid, _)| facts.snapshot.seen(uid)).filter(is_outside).map(|user| &user.id).min()
}
