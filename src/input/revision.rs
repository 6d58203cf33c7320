//! A git repository's files as of an earlier commit. Its work tree and its index stay as they are.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};

use crate::files::paths::split_at_folder;

pub struct Revision {
    /// Of the work tree.
    top: PathBuf,
    commit: String,
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    command
}

/// What it printed, without the line's end.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", complaint.lines().next().unwrap_or_default().trim_start_matches("fatal: "));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\n', '\r']).to_owned())
}

impl Revision {
    /// In the repository that holds the path `near`.
    pub fn find(name: &str, near: &Path) -> Result<Self> {
        let (folder, _) = split_at_folder(near)?;
        let top = run(git(&folder).args(["rev-parse", "--show-toplevel"])).map_err(|error| {
            anyhow!(
                "`{name}` is no file or folder, and git cannot look it up: {error:#}. Name an earlier version's path"
            )
        })?;
        let unknown = || {
            anyhow!(
                "`{name}` is neither a file or folder nor a commit of the git repository {top}: correct it, or fetch \
                 it. A shallow clone lacks other branches and earlier commits"
            )
        };
        // No revision starts so, and git would take it for an option.
        ensure!(!name.is_empty() && !name.starts_with('-'), unknown());
        let commit = run(git(&folder).args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]));
        let commit = commit.ok().filter(|id| id.chars().all(|c| c.is_ascii_hexdigit())).ok_or_else(unknown)?;
        Ok(Self { top: Path::new(&top).canonicalize()?, commit })
    }

    /// A path of the work tree, from the top of the repository.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let (folder, rest) = split_at_folder(path)?;
        let inside = folder.strip_prefix(&self.top).with_context(|| {
            format!("{} is outside the git repository {}: write REVISION:PATH", path.display(), self.top.display())
        })?;
        Ok(inside.join(rest))
    }

    /// Writes every file under `scratch`, since a spec may name any, and gives their folder. `git archive` would leave
    /// out those that are marked `export-ignore`.
    pub fn export(&self, scratch: &Path) -> Result<PathBuf> {
        let (tree, index) = (scratch.join("tree"), scratch.join("index"));
        let mut prefix = OsString::from("--prefix=");
        prefix.push(tree.join(""));
        let with_own_index = || {
            let mut command = git(&self.top);
            command.env("GIT_INDEX_FILE", &index);
            for setting in ["core.splitIndex", "core.sparseCheckout", "core.fsmonitor"] {
                command.args(["-c", &format!("{setting}=false")]);
            }
            command
        };
        run(with_own_index().args(["read-tree", &self.commit]))
            .and_then(|_| run(with_own_index().args(["checkout-index", "--all"]).arg(prefix)))
            .with_context(|| format!("cannot read the files of the commit {}", self.commit))?;
        Ok(tree)
    }
}
