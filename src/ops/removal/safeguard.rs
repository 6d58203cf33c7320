//! What comes before each deletion: saving what is deleted, and detaching what is kept.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Removal, site::Site};
use crate::{
    object::{
        json::Json,
        meta::{Meta, Owner},
    },
    ops::backup::{Phase, Wanted},
    ownership,
    ownership::{Relation, Stage},
};

impl<S: Site> Removal<S> {
    pub(super) async fn safeguard(&mut self) -> Result<()> {
        self.back_up().await.context("the uninstall stopped, because what appeared meanwhile cannot be saved")?;
        self.owners_of_kept.extend(self.protect_kept().await?);
        Ok(())
    }

    /// Saves what is to be deleted, but for what would be made again from the rest.
    pub(super) async fn back_up(&mut self) -> Result<()> {
        let crds: Vec<_> = self.plan.inventory.crds.iter().map(|crd| crd.name.as_str()).collect();
        let saved = |of_release: bool| {
            self.pending(|entry, object| {
                let is_installed =
                    matches!(entry.evidence.relation, Relation::Record | Relation::Installed | Relation::Named)
                        && entry.stage != Stage::Resource;
                is_installed == of_release && ownership::is_saved(&self.plan, entry, object)
            })
        };
        let wanted = Wanted { installed: saved(true), others: saved(false), phase: self.phase() };
        self.backup = self.site.back_up(&wanted, &crds).await?;
        Ok(())
    }

    fn phase(&self) -> Phase {
        let is_going = |relation: Relation| {
            let mut entries = self.plan.deleted().filter(|entry| entry.is(relation));
            let is_uninstalling = |it: &Meta| it.record_of().is_some() && it.label("status") == Some("uninstalling");
            entries.any(|entry| self.snapshot.seen(&entry.uid).is_none_or(|it| it.deleting || is_uninstalling(it)))
        };
        if is_going(Relation::Record) {
            Phase::Hooks
        } else if is_going(Relation::Resource) || is_going(Relation::Installed) {
            Phase::Deleting
        } else {
            Phase::Untouched
        }
    }

    /// Cuts what stays loose from owners that are deleted, or garbage collection would take it. Gives their UIDs.
    async fn protect_kept(&self) -> Result<HashSet<String>> {
        let deleted: HashSet<_> = self.plan.deleted().map(|entry| entry.uid.as_str()).collect();
        let staying = self.plan.entries.iter().filter(|entry| !entry.is_deleted());
        let mut owners = HashSet::new();
        for object in staying.filter_map(|entry| self.snapshot.seen(&entry.uid)) {
            let going: Vec<_> = object.owners.iter().filter(|owner| deleted.contains(owner.uid.as_str())).collect();
            if !going.is_empty() {
                let detached = self.detach(object, &going).await;
                detached.with_context(|| {
                    format!("cannot detach the {} from its owner, so the owner was not deleted", object.id)
                })?;
                owners.extend(going.iter().map(|owner| owner.uid.clone()));
            }
        }
        Ok(owners)
    }

    async fn detach(&self, object: &Meta, owners: &[&Owner]) -> Result<()> {
        // A StatefulSet's controller would put the reference back, to itself or to its pod.
        let sets = self.pending(|_, set| {
            set.id.is("apps", "StatefulSet")
                && set.id.namespace == object.id.namespace
                && owners.iter().any(|owner| owner.uid == set.uid || owner.kind == "Pod")
        });
        for set in &sets {
            let retention = json!({"whenDeleted": "Retain", "whenScaled": "Retain"});
            self.patch(set, json!({"spec": {"persistentVolumeClaimRetentionPolicy": retention}})).await?;
        }
        let Some(live) = self.site.get(&object.id).await? else { return Ok(()) };
        let mut references = live["metadata"]["ownerReferences"].list().to_vec();
        references.retain(|reference| !owners.iter().any(|owner| reference["uid"] == owner.uid));
        self.patch(object, json!({"metadata": {"ownerReferences": references}})).await
    }
}
