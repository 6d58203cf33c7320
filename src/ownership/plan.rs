//! What belongs to a release, why, and what is to become of each object.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};

use super::{
    choices::Choices,
    inventory::Inventory,
    rule::{Rule, Strength},
};
use crate::object::kinds::{ObjectId, some_of};

/// What evidence shows an object to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The installer's own bookkeeping.
    Record,
    /// The installer made it for this release.
    Installed,
    /// A hook or a bundle names it. Nothing on it names the release, so it counts only if it is younger.
    Named,
    /// A custom resource of one of the release's CRDs.
    Resource,
    Crd,
    /// The operator made it, perhaps for a custom resource.
    Operand,
    /// It serves the release itself, or refers to it.
    Attached,
    /// All its owners are deleted.
    Owned,
    /// Its owners are deleted, but it was there before them and before the release.
    Adopted,
    /// The release's, and also that of something that stays.
    Shared,
    /// Not enough to delete on.
    Weak,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub rule: Rule,
    pub relation: Relation,
    pub reason: String,
    /// Whether this run saw it in the cluster, and did not read it from a stored plan.
    pub is_checked: bool,
}

impl Evidence {
    pub fn strength(&self) -> Strength {
        if self.relation == Relation::Weak { Strength::Hint } else { self.rule.strength() }
    }
}

impl Rule {
    pub(super) fn shows(self, relation: Relation, reason: impl Into<String>) -> Option<Evidence> {
        Some(Evidence { rule: self, relation, reason: reason.into(), is_checked: true })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Delete,
    /// With the rule that keeps it.
    Keep(String),
    Suspect,
    /// With the question that the user must answer before anything is changed.
    Ask(String),
}

/// In the order of removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Resource,
    /// Webhooks and APIServices, which break the cluster if they outlive their backends.
    Webhook,
    Release,
    Leftover,
    Crd,
    /// With the tracking policy, which must outlast all that it vouches for.
    Namespace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: ObjectId,
    pub uid: String,
    pub evidence: Evidence,
    pub action: Action,
    pub stage: Stage,
    /// The UID of an owner that is in the plan.
    pub owner: Option<String>,
}

impl Entry {
    pub fn is_deleted(&self) -> bool {
        self.action == Action::Delete
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.action, Action::Keep(_))
    }

    pub fn is(&self, relation: Relation) -> bool {
        self.evidence.relation == relation
    }

    pub fn reason(&self) -> &str {
        match &self.action {
            Action::Keep(reason) | Action::Ask(reason) => reason,
            Action::Delete | Action::Suspect => &self.evidence.reason,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub inventory: Inventory,
    pub choices: Choices,
    pub entries: Vec<Entry>,
    /// Where the inventory came from, if not from the release itself.
    pub rests_on: Option<String>,
    /// Nothing says what the release held, so nothing can show that it is gone.
    pub unrecorded: bool,
    /// What must be put right outside dunnage before anything is changed. Each run finds these anew.
    pub obstacles: Vec<String>,
    /// UIDs of what an earlier uninstall removed: still evidence, and no news.
    pub history: HashSet<String>,
}

impl Plan {
    pub fn new(inventory: Inventory) -> Self {
        Self { inventory, ..Self::default() }
    }

    /// Lays this run's choices over those that the plan has. An earlier choice to keep binds; one to delete does not.
    pub fn choose(&mut self, choices: Choices) {
        let mut binding = self.choices.clone();
        binding.forget_consent();
        let mut choices = choices.over(&binding);
        choices.volumes = choices.volumes.or(self.inventory.values.volumes);
        choices.older = choices.older.or(self.inventory.values.older);
        if choices.lets_more_go_than(&self.choices) {
            self.reopen();
        }
        self.choices = choices;
    }

    /// Has what is kept decided anew.
    pub fn reopen(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_kept()) {
            entry.action = Action::Ask(entry.reason().to_owned());
        }
    }

    /// The command that goes on with this plan.
    pub fn command(&self) -> String {
        let start = format!("dunnage uninstall {}", self.inventory.release.arguments());
        [vec![start], self.choices.consent(), self.choices.restraint()].concat().join(" ")
    }

    /// Adds what is left in the cluster to a plan from elsewhere.
    pub fn absorb(&mut self, remnant: Inventory) {
        self.inventory.companions.extend(remnant.companions);
        self.inventory.applied.extend(remnant.applied);
        self.inventory.disputed.extend(remnant.disputed);
        self.inventory.controllers.extend(remnant.controllers);
        if remnant.declared {
            self.inventory.values = remnant.values;
            self.inventory.installed_at = self.inventory.installed_at.or(remnant.installed_at);
        }
        remnant.shipped.into_iter().for_each(|shipped| self.inventory.ship(shipped.id, shipped.source, shipped.keep));
    }

    /// What the release shipped, and what has an entry.
    pub fn named(&self) -> impl Iterator<Item = &ObjectId> {
        self.inventory.shipped.iter().map(|it| &it.id).chain(self.entries.iter().map(|entry| &entry.id))
    }

    pub fn deleted(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_deleted())
    }

    pub fn kept(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_kept())
    }

    pub fn refuse_open_questions(&self) -> Result<()> {
        if !self.obstacles.is_empty() {
            bail!("nothing was changed, because {}", self.obstacles.join("\nAlso, "));
        }
        let mut questions = BTreeMap::<_, Vec<_>>::new();
        for entry in &self.entries {
            if let Action::Ask(question) = &entry.action {
                questions.entry(question).or_default().push(&entry.id);
            }
        }
        if questions.is_empty() {
            return Ok(());
        }
        let lines: String =
            questions.into_iter().map(|(question, ids)| format!("\n  {}: {question}", some_of(ids))).collect();
        bail!("nothing was changed, because these need your decision:{lines}")
    }
}
