//! The steps that keep a GitOps controller from putting the release back.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Removal, site::Site};
use crate::{
    gitops::patches,
    object::{json::Json, kinds::some_of, meta::Meta},
};

impl<S: Site> Removal<S> {
    fn controllers(&self) -> Vec<Meta> {
        self.pending(|entry, _| self.plan.inventory.is_controller(&entry.id))
    }

    async fn change(&self, controllers: &[Meta], patch: fn(&Value) -> Option<Value>) -> Result<()> {
        for controller in controllers {
            let live = self.site.get(&controller.id).await?.filter(|live| live.uid() == controller.uid);
            if let Some(patch) = live.as_ref().and_then(patch) {
                self.patch(controller, patch).await.with_context(|| format!("cannot stop the {}", controller.id))?;
            }
        }
        Ok(())
    }

    /// They are only paused for the drain, so that an uninstall that is stuck there can be given up.
    pub(super) async fn pause_controllers(&mut self) -> Result<()> {
        let controllers = self.controllers();
        if controllers.is_empty() {
            return Ok(());
        }
        self.announce("Pausing", &controllers);
        self.change(&controllers, patches::pause).await?;
        // A sync that had begun may still apply something.
        tokio::time::sleep(self.site.pace().quiet).await;
        self.look().await
    }

    /// Without their own cascade, which would delete what the plan keeps.
    pub(super) async fn remove_controllers(&mut self) -> Result<()> {
        let controllers = self.controllers();
        if controllers.is_empty() {
            return Ok(());
        }
        self.announce("Removing", &controllers);
        self.change(&controllers, patches::pause).await?;
        self.change(&controllers, patches::detach).await?;
        self.delete(&controllers).await?;
        // A reconciliation that had begun may have put a finalizer back.
        self.change(&controllers, patches::detach).await?;
        if !self.await_gone(&controllers).await? {
            let cause = controllers.iter().find_map(|controller| self.failures.get(&controller.uid));
            let names = some_of(controllers.iter().map(|controller| &controller.id));
            bail!("the {names} is still there: {}", cause.map_or("a finalizer holds it", String::as_str));
        }
        Ok(())
    }
}
