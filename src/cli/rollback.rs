//! `rollback` and `recover`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, duration},
    deploy::review,
    interruption,
};
use crate::{installer::helm::Helm, ops::rollback};

/// Go back to an earlier revision, with an upgrade's checks. CRDs stay as they are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage rollback widgets 3 -n widgets")]
pub struct Rollback {
    #[command(flatten)]
    release: Release,
    /// The revision [default: the last earlier one that worked]
    revision: Option<u64>,
    /// Do not wait for the release to be ready
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Rollback {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (session, _) = futures::try_join!(self.connection.open(context), Helm::find())?;
        let release = self.release.id(&session);
        let rollback = rollback::prepare(&session, &release, self.revision).await?;
        let revision = rollback.revision;
        context.terminal.show(&format!("Going back to revision {revision} makes these changes.\n"));
        if review(
            context,
            &self.connection,
            &rollback.preview,
            false,
            Some(format!("Roll {release} back on {}?", session.cluster.description())),
        )? {
            interruption::advise(interruption::half_changed(&self.connection.naming(&release)));
            rollback::run(&session, &release, rollback, self.no_wait).await?;
            let document = json!({"release": release.name, "namespace": release.namespace, "revision": revision});
            context.terminal.result(&document, || format!("Rolled {release} back to revision {revision}.\n"))?;
        }
        Ok(Exit::Success)
    }
}

/// Free a release that a killed client left pending, or give up an unfinished uninstall
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage recover widgets -n widgets")]
pub struct Recover {
    #[command(flatten)]
    release: Release,
    /// How long a revision that plain Helm began must have been pending
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    stale_after: Duration,
    #[command(flatten)]
    connection: Connection,
}

impl Recover {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (session, _) = futures::try_join!(self.connection.open(context), Helm::find())?;
        let release = self.release.id(&session);
        if !self.connection.dry_run {
            interruption::advise("The recovery may be unfinished. To finish it, run the same command again.");
        }
        let outcome = rollback::recover(&session, &release, self.stale_after, self.connection.dry_run).await?;
        context
            .terminal
            .result(&json!({"release": release.name, "namespace": release.namespace, "outcome": outcome}), || {
                format!("{outcome}\n")
            })?;
        Ok(Exit::Success)
    }
}
