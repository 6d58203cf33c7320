//! What the operations do about a release that a GitOps controller manages.

use anyhow::{Result, bail};

use super::find;
use crate::{
    cluster::{Cluster, Session, absent_as_none},
    gitops::{Oversight, patches},
    object::release::ReleaseId,
    ownership::{Choices, GitOps, Inventory, Plan, Source},
};

/// Puts the release's controllers into its plan, with what stands against deleting them.
pub async fn add_to_plan(cluster: &Cluster, plan: &mut Plan, choices: &Choices) -> Result<()> {
    let oversight = Oversight::of(cluster, &plan.inventory).await?;
    plan.obstacles = oversight.obstacles(&plan.inventory, choices.gitops.contains(&GitOps::Gone));
    let inventory = &mut plan.inventory;
    // A saved report must not say that a controller is dealt with, when it only stopped that run.
    if plan.obstacles.is_empty() {
        inventory.controllers.extend(oversight.unseen.into_iter().map(|unseen| unseen.id));
    }
    for controller in oversight.controllers.into_iter().filter(|controller| controller.elsewhere.is_none()) {
        for id in controller.helpers.into_iter().chain([controller.meta.id.clone()]) {
            inventory.ship(id, Source::Installer, false);
        }
        inventory.controllers.insert(controller.meta.id);
    }
    Ok(())
}

/// Fails if a controller would undo a change to the release.
pub async fn refuse_to_fight(session: &Session, release: &ReleaseId) -> Result<()> {
    // The installer says better what is wrong with a release that cannot be read.
    let found = find::installed(&session.cluster, release, None).await.ok().flatten();
    let inventory = found.map_or_else(|| Inventory::new(release, Default::default()), |found| found.plan.inventory);
    let oversight = Oversight::of(&session.cluster, &inventory).await?;
    for controller in oversight.controllers.iter().filter(|controller| controller.elsewhere.is_none()) {
        let id = &controller.meta.id;
        if !(controller.is_paused && controller.drives_helm()) {
            bail!("nothing was changed, because the {id} manages {release}, and would undo this. Change it there");
        }
        session.warn(format!("the {id} manages {release}, and will undo this once it is resumed"));
    }
    for unseen in &oversight.unseen {
        if unseen.is_hidden {
            bail!(
                "nothing was changed, because {}. It would undo this, so change the release there",
                unseen.describe()
            );
        }
        session.warn(format!("{}. If it still manages the release, it will undo this", unseen.describe()));
    }
    Ok(())
}

/// Lets the controllers that an uninstall has paused go on.
pub async fn resume(cluster: &Cluster, inventory: &Inventory) -> Result<()> {
    for id in inventory.controllers.iter().filter(|id| inventory.ships(id)) {
        if let Some(patch) = cluster.get(id).await?.as_ref().and_then(patches::resume) {
            absent_as_none(cluster.patch(id, &patch).await)?;
        }
    }
    Ok(())
}
