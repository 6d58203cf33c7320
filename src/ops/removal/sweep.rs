//! Deletes what is left, and what appears meanwhile, until the cluster stays free of the release.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Removal, site::Site};
use crate::{
    object::{kinds, meta::Meta},
    ownership,
    ownership::Stage,
};

/// A few late objects are a dying operator's last writes. In more rounds than this, something keeps making them.
const LATE_ROUNDS: usize = 2;

impl<S: Site> Removal<S> {
    /// Removes all up to a stage, until looks that are `quiet` apart find nothing.
    pub(super) async fn sweep(&mut self, through: Stage, quiet: Duration) -> Result<()> {
        let pace = self.site.pace();
        // By UID, since a name may be generated anew each time.
        let known: HashSet<_> = self.plan.entries.iter().map(|entry| entry.uid.clone()).collect();
        let (mut empty_since, mut first_late, mut late_rounds) = (None::<Instant>, None::<Instant>, 0);
        loop {
            let batch = self.sweep_batch(through);
            if batch.is_empty() {
                let waited = empty_since.get_or_insert_with(Instant::now).elapsed();
                if waited >= quiet {
                    return Ok(());
                }
                tokio::time::sleep(quiet - waited).await;
                // The verdict rests on this look.
                self.site.stop_following(&self.plan);
            } else {
                let has_late = batch.iter().any(|object| !known.contains(&object.uid));
                late_rounds += usize::from(has_late);
                let is_over = has_late && first_late.get_or_insert_with(Instant::now).elapsed() >= pace.timeout;
                if is_over && late_rounds > LATE_ROUNDS {
                    self.failures.extend(batch.iter().map(|object| (object.uid.clone(), ownership::why_back(object))));
                    return Ok(());
                }
                self.announce("Removing", &batch);
                self.delete_and_wait(&batch).await?;
                empty_since = None;
                if has_late {
                    tokio::time::sleep(pace.quiet / 4).await;
                }
            }
            self.look().await?;
        }
    }

    fn sweep_batch(&self, through: Stage) -> Vec<Meta> {
        let is_open = |uid: &String| !self.failures.contains_key(uid) && !self.given_up.contains(uid);
        let open =
            self.pending(|entry, object| entry.stage <= through && is_open(&entry.uid) && !self.waits_for_crd(object));
        let (mut crds, others): (Vec<_>, Vec<_>) = open.into_iter().partition(|object| object.id.kind == kinds::CRD);
        if !others.is_empty() {
            return others;
        }
        // A CRD takes its resources along, so it is deleted only after a look that shows none.
        crds.retain(|crd| self.snapshot.resources_of(&crd.id.name).next().is_none());
        crds
    }

    /// The installer makes these again for as long as a CRD of the operator exists.
    fn waits_for_crd(&self, object: &Meta) -> bool {
        let is_crd = |uid: &str| self.snapshot.seen(uid).is_some_and(|owner| owner.id.kind == kinds::CRD);
        let comes_last =
            self.plan.inventory.conventions.deleted_after_crds.contains(&(object.id.group(), &object.id.kind));
        object.owners.iter().any(|owner| is_crd(&owner.uid))
            || (comes_last && self.plan.deleted().any(|entry| is_crd(&entry.uid)))
    }
}
