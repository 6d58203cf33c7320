//! A removal plan, as it is kept in the cluster, in a report and on this machine.

use std::collections::HashSet;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    common::{StoredId, Via, convert, words},
    inventory::StoredInventory,
};
use crate::ownership::{
    Action, Choices, Conventions, CrdDecision, Decision, Entry, Evidence, Plan, Relation, Rule, Stage,
};

const FORMAT: u64 = 1;

words!(StoredDecision for Decision { "keep" = Keep, "delete" = Delete });
words!(StoredCrdDecision for CrdDecision { "auto" = Auto, "keep" = Keep, "delete" = Delete });
words!(StoredStage for Stage {
    "resource" = Resource, "gate" = Webhook, "release" = Release, "leftover" = Leftover, "crd" = Crd,
    "namespace" = Namespace
});
words!(StoredRelation for Relation {
    "record" = Record, "installed" = Installed, "named" = Named, "resource" = Resource, "crd" = Crd,
    "operand" = Operand, "attached" = Attached, "owned" = Owned, "adopted" = Adopted, "shared" = Shared, "weak" = Weak
});

#[derive(Serialize, Deserialize)]
pub struct StoredPlan {
    format: u64,
    footprint: StoredInventory,
    choices: StoredChoices,
    entries: Vec<StoredEntry>,
    basis: Option<String>,
    unrecorded: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredChoices {
    crds: Option<StoredCrdDecision>,
    volumes: Option<StoredDecision>,
    resources: Option<StoredDecision>,
    elsewhere: Option<StoredDecision>,
    older: Option<StoredDecision>,
    include_kept: bool,
    undoing: Option<Vec<String>>,
    keep_namespace: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    include: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exclude: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    #[serde(flatten)]
    id: StoredId,
    uid: String,
    basis: StoredRelation,
    evidence: String,
    #[serde(default, rename = "evidenceRule", skip_serializing_if = "Option::is_none")]
    evidence_rule: Option<String>,
    fate: StoredAction,
    rule: String,
    stage: StoredStage,
    owner: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredAction {
    Remove,
    Keep,
    Suspect,
    Ask,
}

impl StoredPlan {
    pub fn new(plan: Plan, via: Via) -> Self {
        Self {
            format: FORMAT,
            footprint: StoredInventory::new(plan.inventory, via),
            choices: plan.choices.into(),
            entries: convert(plan.entries),
            basis: plan.rests_on,
            unrecorded: plan.unrecorded,
        }
    }

    /// `place` names where it is from.
    pub fn read(stored: Value, place: &str) -> Result<Self> {
        ensure!(stored["format"].as_u64() <= Some(FORMAT), "{place} is from a newer dunnage: upgrade dunnage");
        serde_json::from_value(stored).map_err(|error| anyhow!("{place} holds no removal plan ({error})"))
    }

    pub fn via(&self) -> Via {
        self.footprint.via
    }

    /// `conventions` are those of the installer that [`via`](Self::via) names.
    pub fn open(self, conventions: Conventions) -> Plan {
        Plan {
            inventory: self.footprint.open(conventions),
            choices: self.choices.into(),
            entries: convert(self.entries),
            rests_on: self.basis,
            unrecorded: self.unrecorded,
            obstacles: Vec::new(),
            history: HashSet::new(),
        }
    }
}

impl From<Choices> for StoredChoices {
    fn from(choices: Choices) -> Self {
        Self {
            crds: choices.crds.map(Into::into),
            volumes: choices.volumes.map(Into::into),
            resources: choices.resources.map(Into::into),
            elsewhere: choices.elsewhere.map(Into::into),
            older: choices.older.map(Into::into),
            include_kept: choices.include_kept,
            undoing: choices.undoing,
            keep_namespace: choices.keep_namespace,
            include: choices.include.iter().map(ToString::to_string).collect(),
            exclude: choices.exclude.iter().map(ToString::to_string).collect(),
        }
    }
}

impl From<StoredChoices> for Choices {
    fn from(stored: StoredChoices) -> Self {
        Self {
            crds: stored.crds.map(Into::into),
            volumes: stored.volumes.map(Into::into),
            resources: stored.resources.map(Into::into),
            elsewhere: stored.elsewhere.map(Into::into),
            older: stored.older.map(Into::into),
            include_kept: stored.include_kept,
            undoing: stored.undoing,
            keep_namespace: stored.keep_namespace,
            include: stored.include.iter().filter_map(|name| name.parse().ok()).collect(),
            exclude: stored.exclude.iter().filter_map(|name| name.parse().ok()).collect(),
            // They hold for one run.
            gitops: Default::default(),
            is_unsaved: false,
            before: None,
        }
    }
}

impl From<Entry> for StoredEntry {
    fn from(Entry { id, uid, evidence, action, stage, owner }: Entry) -> Self {
        let (fate, rule) = match action {
            Action::Delete => (StoredAction::Remove, String::new()),
            Action::Keep(rule) => (StoredAction::Keep, rule),
            Action::Suspect => (StoredAction::Suspect, String::new()),
            Action::Ask(question) => (StoredAction::Ask, question),
        };
        let evidence_rule = (evidence.rule != Rule::Remembered).then(|| evidence.rule.name().to_owned());
        let (basis, evidence) = (evidence.relation.into(), evidence.reason);
        Self { id: id.into(), uid, basis, evidence, evidence_rule, fate, rule, stage: stage.into(), owner }
    }
}

impl From<StoredEntry> for Entry {
    fn from(StoredEntry { id, uid, basis, evidence, evidence_rule, fate, rule, stage, owner }: StoredEntry) -> Self {
        let action = match fate {
            StoredAction::Remove => Action::Delete,
            StoredAction::Keep => Action::Keep(rule),
            StoredAction::Suspect => Action::Suspect,
            StoredAction::Ask => Action::Ask(rule),
        };
        let rule = evidence_rule.and_then(|name| Rule::named(&name)).unwrap_or(Rule::Remembered);
        let evidence = Evidence { rule, relation: basis.into(), reason: evidence, is_checked: false };
        Self { id: id.into(), uid, evidence, action, stage: stage.into(), owner }
    }
}
