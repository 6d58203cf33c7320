//! A temporary folder that only its owner can read, and that does not outlive the process.

use std::{path::Path, process::Child};

use anyhow::{Context, Result};
use tempfile::TempDir;

pub struct Scratch {
    folder: TempDir,
    remover: Option<Child>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("dunnage-").tempdir();
        let folder = folder.context("cannot make a temporary folder: set TMPDIR to one that you may write to")?;
        Ok(Self { remover: remove_at_exit(folder.path()), folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// No destructor runs after a signal, and no handler after `kill -9`. But however a process ends, its pipes close.
#[cfg(unix)]
fn remove_at_exit(folder: &Path) -> Option<Child> {
    use std::{
        os::unix::process::CommandExt,
        process::{Command, Stdio},
    };

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"read -r _; rm -rf -- "$1""#, "dunnage-scratch"]).arg(folder);
    // In a group of its own, Ctrl-C does not reach it.
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn remove_at_exit(_: &Path) -> Option<Child> {
    None
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The folder's own destructor comes next.
        if let Some(remover) = &mut self.remover {
            let _ = remover.kill();
            let _ = remover.wait();
        }
    }
}
