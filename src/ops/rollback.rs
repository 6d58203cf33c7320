//! `rollback` and `recover`, which only Helm has.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{list, lock};
use crate::{
    cluster::Session,
    installer,
    installer::helm::{recovery, rollback::Rollback},
    object::release::ReleaseId,
    stored::Via,
};

async fn ensure_helm_has(session: &Session, release: &ReleaseId) -> Result<()> {
    for installer in installer::ALL {
        if installer.has(&session.cluster, release).await? {
            let name = installer.conventions().name;
            ensure!(installer.via() == Via::Helm, "{name} installed {release}, and has no rollback");
            return Ok(());
        }
    }
    bail!(list::absence(session, release).await)
}

/// Changes nothing.
pub async fn prepare<'a>(session: &'a Session, release: &ReleaseId, revision: Option<u64>) -> Result<Rollback<'a>> {
    ensure_helm_has(session, release).await?;
    Rollback::prepare(session, release, revision).await
}

pub async fn run(session: &Session, release: &ReleaseId, rollback: Rollback<'_>, no_wait: bool) -> Result<()> {
    rollback.preview.findings.refuse()?;
    lock(session, release).await?.during(rollback.run(no_wait)).await
}

/// Says what it did.
pub async fn recover(session: &Session, release: &ReleaseId, stale_after: Duration, dry_run: bool) -> Result<String> {
    ensure_helm_has(session, release).await?;
    let recover = recovery::recover(session, release, stale_after, dry_run);
    if dry_run { recover.await } else { lock(session, release).await?.during(recover).await }
}
