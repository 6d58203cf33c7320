//! What belongs to a release, and what becomes of it. It is pure, and never learns which installer it serves.
//!
//! An [`Inventory`] and a [`Snapshot`] give evidence, policy turns that into an action, and the [`Plan`] and a later
//! snapshot give the verdict. `docs/removal.md` has the rules, and `tests/cases` a case for each.

mod choices;
mod evidence;
mod facts;
mod field_managers;
mod inventory;
mod job;
mod learn;
mod other_installs;
mod plan;
mod planner;
mod policy;
mod reconciles;
mod snapshot;
mod usage;
mod verdict;

pub use self::{
    choices::{Before, Choices, CrdDecision, Decision},
    inventory::{Conventions, CrdUse, Declaration, Inventory, OwnerLabels, Shipped, Source},
    job::Job,
    learn::learn,
    other_installs::runs_image_of,
    plan::{Action, Entry, Evidence, Plan, Relation, Stage},
    planner::{Questions, update},
    snapshot::{Conversion, Need, Reference, Snapshot},
    usage::{State, Usage},
    verdict::{Line, Outcome, Report, Verdict, why_stuck},
};
