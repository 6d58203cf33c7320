//! In what order a backup's objects come back.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::versions;
use crate::{
    installer,
    object::{
        api_kind::Kind,
        gitops, kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        tracking,
    },
    ops::restored::Restored,
    ownership::Conventions,
    stored::backup::StoredBackup,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Namespace,
    Crd,
    /// They date the release, and what is older than that counts as someone else's.
    Record,
    /// Before its owners too, which would otherwise make it anew. It gets its references to them afterwards.
    Data,
    Ordinary,
    /// It would take the stamps off all that came after it.
    Tracking,
    /// An operator that starts sooner would make new passwords.
    Operator,
    /// Without their backends they would reject what came after them.
    Webhook,
    /// A GitOps controller would make anew all that came after it.
    Controller,
}

pub struct Saved<'a> {
    pub object: &'a Value,
    pub meta: Meta,
    pub turn: Turn,
}

/// What must be there before it: its namespace, and its kind.
pub fn needs(id: &ObjectId) -> impl Iterator<Item = String> {
    id.namespace().map(str::to_owned).into_iter().chain([format!("{}/{}", id.group(), id.kind)])
}

/// Kubernetes deletes a token whose ServiceAccount is missing.
fn needs_account(object: &Value) -> bool {
    object["type"] == "kubernetes.io/service-account-token"
}

impl Saved<'_> {
    /// As [`needs`] names it.
    pub fn provides(&self) -> Option<String> {
        match self.turn {
            Turn::Namespace => Some(self.meta.id.name.to_string()),
            Turn::Crd => Some(Kind::of_crd(self.object)).map(|kind| format!("{}/{}", kind.group, kind.name)),
            _ => None,
        }
    }
}

/// One for each name, and a line on each name that has more.
pub fn saved(backup: &StoredBackup) -> (Vec<Saved<'_>>, Vec<Restored>) {
    let Conventions { installs_from, applies: is_applied, .. } =
        installer::of(backup.via.unwrap_or_default()).conventions();
    let installed = backup.installed.iter().map(|object| (object, true));
    let others = backup.crds.iter().chain(&backup.items).map(|object| (object, false));
    let mut all = Vec::new();
    for (object, is_installed) in installed.chain(others).filter(|(object, _)| object["metadata"].is_object()) {
        let meta = Meta::of(object);
        let turn = match meta.id.kind.as_str() {
            _ if meta.id.is("", "Namespace") => Turn::Namespace,
            kinds::CRD => Turn::Crd,
            _ if is_installed && gitops::KINDS.iter().any(|kind| gitops::is_of_kind(&meta.id, *kind)) => {
                Turn::Controller
            }
            // Where there is no record, the marker and the accounts date the release.
            kind if is_installed && is_applied && (kind == "ServiceAccount" || meta.label(key::MARKER).is_some()) => {
                Turn::Record
            }
            kind if is_installed && (meta.record_of().is_some() || installs_from.contains(&kind)) => Turn::Record,
            _ if tracking::is_part(&meta.id, &backup.release()) => Turn::Tracking,
            "ServiceAccount" => Turn::Data,
            kind if is_installed && kinds::WORKLOADS.contains(&kind) => Turn::Operator,
            kind if kinds::WEBHOOK_CONFIGURATIONS.contains(&kind) || kind == "APIService" => Turn::Webhook,
            "Secret" | "ConfigMap" | "PersistentVolume" | kinds::CLAIM
                if meta.id.group().is_empty() && !needs_account(object) =>
            {
                Turn::Data
            }
            _ => Turn::Ordinary,
        };
        all.push(Saved { object, meta, turn });
    }
    let (chosen, mut lines) = versions::choose(all, |saved| &saved.meta);
    let set_aside: BTreeSet<_> = backup.set_aside.iter().map(ObjectId::of).collect();
    let line = |id| Restored::skipped(id, "another version of it, which stays in the file under `setAside`");
    lines.extend(set_aside.into_iter().map(line));
    (chosen, lines)
}

/// Takes those of the earliest turn that wait for no other.
pub fn next_wave<'a>(pending: &mut Vec<Saved<'a>>) -> Vec<Saved<'a>> {
    let uids: HashSet<_> = pending.iter().map(|saved| saved.meta.uid.clone()).collect();
    let lacking: HashSet<_> = pending.iter().filter_map(Saved::provides).collect();
    let is_ready = |Saved { meta, turn, .. }: &Saved| {
        (*turn == Turn::Data || !meta.owners.iter().any(|owner| uids.contains(&owner.uid)))
            && !needs(&meta.id).any(|it| lacking.contains(&it))
    };
    match pending.iter().filter(|saved| is_ready(saved)).map(|saved| saved.turn).min() {
        Some(turn) => pending.extract_if(.., |saved| saved.turn == turn && is_ready(saved)).collect(),
        // Owners in a cycle wait for each other.
        None => {
            let first = pending.iter().map(|saved| saved.turn).min();
            pending.extract_if(.., |saved| Some(saved.turn) == first).collect()
        }
    }
}
