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

pub use crate::ownership::choices::Before;
pub use crate::ownership::choices::Choices;
pub use crate::ownership::choices::CrdDecision;
pub use crate::ownership::choices::Decision;
pub use crate::ownership::inventory::Conventions;
pub use crate::ownership::inventory::CrdUse;
pub use crate::ownership::inventory::Declaration;
pub use crate::ownership::inventory::Inventory;
pub use crate::ownership::inventory::OwnerLabels;
pub use crate::ownership::inventory::Shipped;
pub use crate::ownership::inventory::Source;
pub use crate::ownership::job::Job;
pub use crate::ownership::learn::learn;
pub use crate::ownership::other_installs::runs_image_of;
pub use crate::ownership::plan::Action;
pub use crate::ownership::plan::Entry;
pub use crate::ownership::plan::Evidence;
pub use crate::ownership::plan::Plan;
pub use crate::ownership::plan::Relation;
pub use crate::ownership::plan::Stage;
pub use crate::ownership::planner::Questions;
pub use crate::ownership::planner::update;
pub use crate::ownership::snapshot::Conversion;
pub use crate::ownership::snapshot::Need;
pub use crate::ownership::snapshot::Reference;
pub use crate::ownership::snapshot::Snapshot;
pub use crate::ownership::usage::State;
pub use crate::ownership::usage::Usage;
pub use crate::ownership::verdict::Line;
pub use crate::ownership::verdict::Outcome;
pub use crate::ownership::verdict::Report;
pub use crate::ownership::verdict::Verdict;
pub use crate::ownership::verdict::why_stuck;
