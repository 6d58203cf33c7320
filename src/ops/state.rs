//! This machine's folder for what a run leaves behind: backups, and the records of uninstalls.

use std::{fs::DirBuilder, path::PathBuf};

use anyhow::{Context, Result};

use crate::{cluster::Cluster, object::digest};

/// The folder for one cluster.
pub fn folder(cluster: &Cluster) -> Result<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|state| state.is_absolute());
    let state = given
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        .context("there is no home folder: set XDG_STATE_HOME")?;
    Ok(state.join("dunnage").join(&digest::sha256(cluster.server.as_bytes())[..16]))
}

/// As [`folder`], created so that only its owner can enter it.
pub fn create_folder(cluster: &Cluster) -> Result<PathBuf> {
    let folder = folder(cluster)?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}
