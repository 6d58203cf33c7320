//! Each file has one spelling, so that no two paths are the same file on any system.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use anyhow::{Result, bail};

/// Why a path cannot name a file of the output, and what to write in its place.
pub fn fault(path: &str) -> Option<(String, String)> {
    let plain = plain(path);
    let is_inside = Path::new(path).components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
    if !is_inside || plain.is_empty() || path.contains(['\\', '\n', '\r']) {
        let remedy = "Use a relative path with `/` between its steps, and without `..`.";
        return Some((format!("`{path}` would leave the output folder"), remedy.into()));
    }
    if plain != path {
        return Some((format!("`{path}` is another spelling of `{plain}`"), format!("Write `{plain}`.")));
    }
    None
}

/// Without the steps that lead nowhere.
pub fn plain(path: &str) -> String {
    path.split('/').filter(|step| !["", "."].contains(step)).collect::<Vec<_>>().join("/")
}

/// The way from one absolute folder to another, which holds in another checkout too.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// The nearest folder that exists, without links, and the rest of the path.
pub fn split_at_folder(path: &Path) -> Result<(PathBuf, PathBuf)> {
    let path = std::path::absolute(path)?;
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path);
    Ok((folder.canonicalize()?, path.strip_prefix(folder)?.to_owned()))
}

/// As every system reads it.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// macOS and Windows ignore case, and Windows drops a name's last dots and spaces.
fn folded(path: &str) -> String {
    path.to_lowercase().split('/').map(|step| step.trim_end_matches(['.', ' '])).collect::<Vec<_>>().join("/")
}

pub fn check_distinct<'a>(paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeMap::new();
    for path in paths {
        if let Some(other) = seen.insert(folded(path), path) {
            bail!("{other} and {path} are one file on macOS or Windows: rename one in the spec");
        }
    }
    for (folded, path) in &seen {
        if let Some(file) = folded.match_indices('/').find_map(|(at, _)| seen.get(&folded[..at])) {
            bail!("{file} would be both a file and a folder of {path}: rename one in the spec");
        }
    }
    Ok(())
}
