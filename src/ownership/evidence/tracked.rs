//! Evidence from the stamps of the release's tracking policy.

use crate::{
    object::{listing::Lookup, meta::Meta, tracking},
    ownership::{
        facts::Facts,
        plan::{Evidence, Relation},
        rule::Rule,
    },
};

pub fn tracked(facts: &Facts, object: &Meta) -> Option<Evidence> {
    let (inventory, snapshot) = (facts.inventory, facts.snapshot);
    if !tracking::is_stamped(object, &inventory.release) {
        return None;
    }
    let doubt = |why: &str| Rule::Tracked.shows(Relation::Weak, format!("it has the release's stamp, {why}"));
    if !snapshot.vouches_for_stamp(&inventory.release, object) {
        return doubt("which anyone could have written while no policy was in force");
    }
    match facts.other_user_of_accounts() {
        Lookup::Found(other) => return doubt(&format!("and the {other} runs as the same ServiceAccount")),
        Lookup::Unknown => return doubt("and who else runs as its ServiceAccount could not be listed"),
        Lookup::Absent => {}
    }
    match facts.other_install_that_may_make(object) {
        _ if facts.is_at_home(object) => {}
        Lookup::Found(other) => {
            return Rule::Tracked.shows(Relation::Shared, format!("the release made it, but the {other} may use it"));
        }
        Lookup::Unknown => return doubt("and other installs that may use it could not be seen"),
        Lookup::Absent => {}
    }
    Rule::Tracked.shows(Relation::Operand, "the release's ServiceAccount created it")
}
