//! Reading and replacing files inside one folder. A file is always whole: either the old or the new.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

const STAGING: &str = ".dunnage-staging";

/// A path with its new content, or with none to remove it.
pub type Step<'a> = (&'a str, Option<&'a [u8]>);

pub fn paths_under(folder: &Path, counts: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut paths = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() > 1 || counts(&entry.file_name().to_string_lossy())) {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if !entry.file_type().is_dir() {
            let steps: Vec<_> = entry.path().strip_prefix(folder)?.iter().map(|step| step.to_string_lossy()).collect();
            paths.push(steps.join("/"));
        }
    }
    Ok(paths)
}

/// Reads a file, refusing links on the way: through one, a write would land outside the folder.
pub fn read_inside(folder: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let full = folder.join(path);
    if let Some(link) = full.ancestors().take_while(|step| *step != folder).find(|step| step.is_symlink()) {
        bail!("{} is a symbolic link, and dunnage follows none in its output: remove it", link.display());
    }
    refuse_unless_plain(&full)?;
    match fs::read(&full) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => bail!("cannot read {}: {error}. Move what is in the way", full.display()),
    }
}

/// Reading a named pipe would wait for ever.
pub fn refuse_unless_plain(path: &Path) -> Result<()> {
    if path.exists() && !path.is_file() {
        bail!("{} is not a plain file: move it away", path.display());
    }
    Ok(())
}

/// Makes other runs on this folder wait until the handle is dropped, on the systems that can lock a folder.
pub fn lock(folder: &Path) -> Option<fs::File> {
    fs::File::open(folder).ok().filter(|handle| handle.lock().is_ok())
}

/// Removes the staging folders that killed runs left.
pub fn remove_staging(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(STAGING) && entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path()).with_context(|| format!("cannot remove {}", entry.path().display()))?;
        }
    }
    Ok(())
}

/// Stages every new file first, then takes the steps in order, and undoes them if one fails.
pub fn swap_in(folder: &Path, steps: &[Step]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new().prefix(STAGING).tempdir_in(folder)?;
    let staged = |age: &str, number: usize| staging.path().join(format!("{age}-{number}"));
    for (number, (_, content)) in steps.iter().enumerate() {
        if let Some(content) = content {
            fs::write(staged("new", number), content)?;
        }
    }
    let mut undo = Vec::new();
    for (number, (path, content)) in steps.iter().enumerate() {
        let new = content.map(|_| staged("new", number));
        let done = save(&folder.join(path), staged("old", number))
            .and_then(|old| put(folder, path, new.as_deref()).map(|()| old));
        match done {
            Ok(old) => undo.push((path, old)),
            Err(error) => {
                undo.iter().rev().try_for_each(|(path, old)| put(folder, path, old.as_deref()))?;
                return Err(error).with_context(|| folder.join(path).display().to_string());
            }
        }
    }
    Ok(())
}

/// Keeps a file for an undo without moving it, so that a kill cannot leave it missing.
fn save(file: &Path, copy: PathBuf) -> io::Result<Option<PathBuf>> {
    if !file.exists() {
        return Ok(None);
    }
    if fs::hard_link(file, &copy).is_err() {
        fs::copy(file, &copy)?;
    }
    Ok(Some(copy))
}

/// Moves `source` to `path`, or removes `path` if there is no source.
fn put(folder: &Path, path: &str, source: Option<&Path>) -> io::Result<()> {
    let target = folder.join(path);
    let Some(source) = source else {
        if target.exists() {
            fs::remove_file(&target)?;
        }
        for parent in target.ancestors().skip(1).take_while(|parent| *parent != folder) {
            // This fails for a folder that still holds something, which is then kept.
            let _ = fs::remove_dir(parent);
        }
        return Ok(());
    };
    if let Ok(present) = target.metadata() {
        fs::set_permissions(source, present.permissions())?;
    }
    fs::create_dir_all(target.parent().unwrap_or(folder))?;
    fs::rename(source, target)
}
