//! Files in a folder: only those of earlier runs are replaced, and a failed write leaves it whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{Files, stays_inside, unified_diff};

/// Lists what was generated into a folder, so that only those files are ever replaced or removed.
const INDEX: &str = ".dunnage-files";

const INDEX_HEADER: &str = "# dunnage/files/v1: the files that `dunnage generate` wrote here. Commit it with them.";

impl Files {
    /// Makes `folder` current. Files of earlier runs are replaced or removed, and no others are touched.
    /// If it fails, the folder is as it was.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let earlier = read_index(folder)?;
        let index = self.index();
        let mut changed = Vec::new();
        for (path, content) in self.iter().chain([(INDEX, index.as_bytes())]) {
            match read_inside(folder, path)? {
                Some(present) if present == content => {}
                Some(_) if path != INDEX && !earlier.contains(path) => bail!(
                    "{} exists and dunnage did not write it: move it away, or generate into another folder",
                    folder.join(path).display()
                ),
                _ => changed.push((path, Some(content))),
            }
        }
        for stale in earlier.iter().filter(|path| !self.0.contains_key(*path)) {
            if read_inside(folder, stale)?.is_some() {
                changed.insert(0, (stale, None));
            }
        }
        swap_in(folder, &changed).with_context(|| format!("cannot write to {}; it is unchanged", folder.display()))
    }

    /// Writes files that are then the author's, so no index is kept. If it fails, the folder is as it was.
    pub(crate) fn write_new(&self, folder: &Path, overwrite: bool) -> Result<()> {
        for (path, _) in self.iter() {
            let is_free = read_inside(folder, path)?.is_none() || overwrite;
            ensure!(
                is_free,
                "{} exists, so nothing was written: move it away, or choose another folder with --out",
                folder.join(path).display()
            );
        }
        swap_in(folder, &self.iter().map(|(path, content)| (path, Some(content))).collect::<Vec<_>>())
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// A unified diff from `folder` to these files; empty if it is current. Foreign files count as differences.
    pub fn diff(&self, folder: impl AsRef<Path>) -> Result<String> {
        self.diff_where(folder.as_ref(), |_| true)
    }

    /// As [`diff`](Self::diff), for a folder that also holds the author's sources: only our subfolders count.
    pub(crate) fn diff_subfolders(&self, folder: &Path) -> Result<String> {
        let earlier = read_index(folder)?;
        let ours: BTreeSet<_> = self.0.keys().chain(&earlier).filter_map(|path| path.split('/').next()).collect();
        self.diff_where(folder, |top| ours.contains(top))
    }

    fn diff_where(&self, folder: &Path, counts: impl Fn(&str) -> bool) -> Result<String> {
        let index = self.index();
        let mut wanted: BTreeMap<_, _> = self.iter().map(|(path, content)| (path.to_owned(), Some(content))).collect();
        wanted.insert(INDEX.to_owned(), Some(index.as_bytes()));
        if folder.exists() {
            for path in paths_under(folder, counts)? {
                wanted.entry(path).or_insert(None);
            }
        }
        let mut diff = String::new();
        for (path, content) in wanted {
            let present = read_inside(folder, &path)?;
            if present.as_deref() == content {
                continue;
            }
            let side = |exists: bool, side: &str| if exists { format!("{side}/{path}") } else { "/dev/null".into() };
            let (from, to) = (side(present.is_some(), "a"), side(content.is_some(), "b"));
            let old = String::from_utf8_lossy(present.as_deref().unwrap_or_default());
            diff += &unified_diff(&old, &String::from_utf8_lossy(content.unwrap_or_default()), &from, &to);
        }
        Ok(diff)
    }

    /// The files under those entries of `folder` that count.
    pub(crate) fn read_top(folder: &Path, counts: impl Fn(&str) -> bool) -> Result<Self> {
        let read = |path: String| {
            let content = fs::read(folder.join(&path)).with_context(|| format!("cannot read {path}"))?;
            Ok((path, content))
        };
        paths_under(folder, counts)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn index(&self) -> String {
        self.0.keys().fold(format!("{INDEX_HEADER}\n"), |index, path| index + path + "\n")
    }
}

fn paths_under(folder: &Path, counts: impl Fn(&str) -> bool) -> Result<Vec<String>> {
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

fn read_index(folder: &Path) -> Result<BTreeSet<String>> {
    let Some(bytes) = read_inside(folder, INDEX)? else { return Ok(BTreeSet::new()) };
    let text = String::from_utf8_lossy(&bytes);
    let paths: BTreeSet<_> = text.lines().skip(1).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    ensure!(
        text.starts_with("# dunnage/files/v1:") && paths.iter().all(|path| stays_inside(path)),
        "{} is damaged, or from a newer dunnage: restore it, or generate into an empty folder",
        folder.join(INDEX).display()
    );
    Ok(paths)
}

/// Reads a file, refusing links on the way: through one, a write would land outside the folder.
fn read_inside(folder: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let full = folder.join(path);
    if let Some(link) = full.ancestors().take_while(|step| *step != folder).find(|step| step.is_symlink()) {
        bail!("{} is a symbolic link, and dunnage follows none in its output: remove it", link.display());
    }
    match fs::read(&full) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => bail!("cannot read {}: {error}. Move what is in the way", full.display()),
    }
}

/// Stages every new file first, then only renames, undoing the renames if one fails.
fn swap_in(folder: &Path, changed: &[(&str, Option<&[u8]>)]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new().prefix(".dunnage-staging").tempdir_in(folder)?;
    let mut renames: Vec<(PathBuf, PathBuf)> = Vec::new();
    for (number, (path, content)) in changed.iter().enumerate() {
        let target = folder.join(path);
        if target.exists() {
            renames.push((target.clone(), staging.path().join(format!("old-{number}"))));
        }
        if let Some(content) = content {
            let staged = staging.path().join(format!("new-{number}"));
            fs::write(&staged, content)?;
            renames.push((staged, target));
        }
    }
    for (done, (from, to)) in renames.iter().enumerate() {
        if let Err(error) = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to)) {
            renames[..done].iter().rev().try_for_each(|(from, to)| fs::rename(to, from))?;
            return Err(error).with_context(|| to.display().to_string());
        }
    }
    for (path, _) in changed.iter().filter(|(_, content)| content.is_none()) {
        // Only an empty folder can be removed this way.
        let parents = Path::new(path).ancestors().skip(1).filter(|parent| *parent != Path::new(""));
        let _ = parents.map(|parent| folder.join(parent)).try_for_each(fs::remove_dir);
    }
    Ok(())
}
