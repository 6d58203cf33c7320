//! What belongs to a release, why, and what is to become of each object.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Choices, CrdDecision, Decision, Footprint};
use crate::{lifecycle::some_of, object::kinds::ObjectId};

const FORMAT: u64 = 1;

/// The kind of evidence that ties an object to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The installer's own bookkeeping.
    Record,
    /// The installer made it for this release.
    Installed,
    /// A hook or a bundle names it. Nothing on it names the release, so it counts only if it is younger.
    Named,
    /// A custom resource of one of the release's CRDs.
    Resource,
    Crd,
    /// The operator made it, perhaps for a resource.
    Operand,
    /// It serves the release itself, or refers to it.
    Attached,
    /// All its owners go.
    Owned,
    /// Its owners go, but it was there before them and before the release.
    Adopted,
    /// Tied to the release, and also to something that stays.
    Shared,
    /// Not enough to delete on.
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Remove,
    Keep,
    Suspect,
    /// The user must decide before anything is changed.
    Ask,
}

/// In the order of removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Resource,
    /// Webhooks and APIServices, which break the cluster if they outlive their backends.
    Gate,
    Release,
    Leftover,
    Crd,
    Namespace,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub id: ObjectId,
    pub uid: String,
    pub basis: Basis,
    pub evidence: String,
    pub fate: Fate,
    /// The rule that keeps it, or the question; empty if it goes.
    pub rule: String,
    pub stage: Stage,
    /// The UID of an owner that is in the plan.
    pub owner: Option<String>,
}

impl Entry {
    pub fn reason(&self) -> &str {
        if self.rule.is_empty() { &self.evidence } else { &self.rule }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) format: u64,
    pub footprint: Footprint,
    pub choices: Choices,
    pub entries: Vec<Entry>,
    /// Where the footprint came from, if not from the release itself.
    pub basis: Option<String>,
    /// Nothing says what the release held, so nothing can show that it is gone.
    pub unrecorded: bool,
    /// UIDs of what an earlier uninstall removed: still evidence, and no news.
    #[serde(skip)]
    pub history: HashSet<String>,
}

impl Plan {
    pub fn new(footprint: Footprint) -> Self {
        Self {
            format: FORMAT,
            footprint,
            choices: Choices::default(),
            entries: Vec::new(),
            basis: None,
            unrecorded: false,
            history: HashSet::new(),
        }
    }

    pub fn read(stored: Value, place: &str) -> Result<Self> {
        let format = stored["format"].as_u64();
        ensure!(format <= Some(FORMAT), "{place} is from a newer dunnage: upgrade dunnage");
        serde_json::from_value(stored).map_err(|error| anyhow::anyhow!("{place} holds no removal plan ({error})"))
    }

    /// Consent to delete more than the default holds for one uninstall, and not for a later one from a saved plan.
    pub fn forget_consent(&mut self) {
        let choices = &mut self.choices;
        for decision in [&mut choices.volumes, &mut choices.resources, &mut choices.elsewhere, &mut choices.older] {
            decision.take_if(|decision| *decision == Decision::Delete);
        }
        choices.crds.take_if(|decision| *decision == CrdDecision::Delete);
        (choices.include_kept, choices.undoing) = (false, None);
    }

    /// Adds what is left in the cluster to a plan from elsewhere.
    pub fn absorb(&mut self, remnant: Footprint) {
        self.footprint.companions.extend(remnant.companions);
        remnant.shipped.into_iter().for_each(|shipped| self.footprint.ship(shipped.id, shipped.source, shipped.keep));
    }

    pub fn with(&self, fate: Fate) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.fate == fate)
    }

    pub fn refuse_open_questions(&self) -> Result<()> {
        let mut questions = BTreeMap::<_, Vec<_>>::new();
        self.with(Fate::Ask).for_each(|entry| questions.entry(&entry.rule).or_default().push(&entry.id));
        if !questions.is_empty() {
            let lines: String =
                questions.into_iter().map(|(question, ids)| format!("\n  {}: {question}", some_of(ids))).collect();
            bail!("nothing was changed, because these need your decision:{lines}");
        }
        Ok(())
    }
}
