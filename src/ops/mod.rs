//! What the commands do, a file for each verb. State is read from the cluster each time, so any step can be run again.

pub mod backup;
pub mod deploy;
pub mod find;
pub mod interrupt;
pub mod list;
mod managed;
mod plans;
pub mod removal;
pub mod restore;
pub mod restored;
mod revert;
pub mod rollback;
pub mod scan;
mod state;
pub mod status;
pub mod track;
mod undo;
pub mod uninstall;

use anyhow::Result;

pub use self::interrupt::unless_interrupted;
use crate::{
    cluster::{Lock, Session},
    object::release::ReleaseId,
};

async fn lock<'a>(session: &'a Session, release: &ReleaseId) -> Result<Lock<'a>> {
    // A question may have waited long before this.
    session.cluster.access.ensure_unchanged()?;
    session.name_the_cluster();
    Lock::acquire(&session.cluster, &release.namespace, &release.name, &*session.progress).await
}
