//! What belongs to a release, and what becomes of it. It is pure, and never learns which installer it serves.
//!
//! An [`Inventory`] and a [`Snapshot`] give evidence, policy turns that into an action, and the [`Plan`] and a later
//! snapshot give the verdict. `docs/removal.md` has the rules, and `tests/cases` a case for each.

mod choices;
mod conventions;
mod evidence;
mod facts;
mod field_managers;
mod inventory;
mod job;
mod learn;
mod leases;
mod object_name;
mod other_installs;
mod plan;
mod planner;
mod policy;
mod rule;
mod saving;
pub mod scan;
mod snapshot;
mod trust;
mod usage;
mod verdict;

pub use self::{
    choices::{Before, Choices, CrdDecision, Decision, GitOps},
    conventions::{Conventions, OwnerLabels},
    field_managers::{is_human as is_tool, made_by_program, of as writers_of},
    inventory::{ChartValues, CrdUse, Declaration, Dispute, Inventory, LearntManagers, Shipped, Source},
    job::Job,
    learn::learn,
    object_name::ObjectName,
    other_installs::runs_image_of,
    plan::{Action, Entry, Evidence, Plan, Relation, Stage},
    planner::{Questions, count_overlapping, update},
    rule::{Rule, Strength},
    saving::{Saving, is_saved},
    snapshot::{Conversion, Need, Reference, Snapshot},
    usage::{State, Usage},
    verdict::{Doubt, Line, Outcome, Report, Verdict, why_back, why_stuck},
};
use crate::object::reconciles;
