//! Files in a folder: only those of earlier runs are replaced, and a failed write leaves it whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, ensure};

use super::{
    Files, disk,
    disk::{Step, paths_under, read_inside},
    guard,
    index::{INDEX, Index},
    unified_diff,
};

impl Files {
    /// Makes `folder` current. Files of earlier runs are replaced or removed, and no others are touched. It refuses
    /// to replace a file that was edited since, or the output of another package.
    ///
    /// If it fails, the folder is as it was. If it is killed, the next call finishes the work.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let cannot_write = || format!("cannot write to {}; it is unchanged", folder.display());
        fs::create_dir_all(folder).with_context(cannot_write)?;
        let _lock = disk::lock(folder);
        let earlier = Index::read(folder)?;
        let mut present = BTreeMap::new();
        for path in self.0.keys().map(String::as_str).chain(earlier.paths()).collect::<BTreeSet<_>>() {
            present.extend(read_inside(folder, path)?.map(|content| (path, content)));
        }
        guard::check(folder, self, &earlier, &present)?;
        disk::remove_staging(folder).with_context(cannot_write)?;

        let stale = earlier.paths().filter(|path| self.get(path).is_none());
        let changed = self.iter().filter(|(path, content)| present.get(path).is_none_or(|old| old != content));
        let mut steps: Vec<Step> =
            stale.map(|path| (path, None)).chain(changed.map(|(path, content)| (path, Some(content)))).collect();
        let mut index = Index::of(self);
        let last = index.to_string();
        if steps.is_empty() && read_inside(folder, INDEX)?.as_deref() == Some(last.as_bytes()) {
            return Ok(());
        }
        // Until the last step the index owns both the old and the new content, so a kill disowns neither. A path
        // without a file stays listed too, since its empty folder may still be there.
        for path in earlier.paths() {
            index.record(path, present.get(path).map_or(&[], Vec::as_slice));
        }
        let first = index.to_string();
        steps.insert(0, (INDEX, Some(first.as_bytes())));
        steps.push((INDEX, Some(last.as_bytes())));
        disk::swap_in(folder, &steps).with_context(cannot_write)
    }

    /// Writes files that are then the author's, so no index is kept. If it fails, the folder is as it was.
    pub(crate) fn write_new(&self, folder: &Path, overwrite: bool) -> Result<()> {
        if overwrite {
            self.present_in(folder)?;
        } else {
            self.check_absent(folder)?;
        }
        let steps: Vec<Step> = self.iter().map(|(path, content)| (path, Some(content))).collect();
        disk::swap_in(folder, &steps).with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// The paths of these files at which `folder` has a file already.
    pub(crate) fn present_in(&self, folder: &Path) -> Result<Vec<&str>> {
        let mut present = Vec::new();
        for (path, _) in self.iter() {
            present.extend(read_inside(folder, path)?.map(|_| path));
        }
        Ok(present)
    }

    pub(crate) fn check_absent(&self, folder: &Path) -> Result<()> {
        let present = self.present_in(folder)?;
        ensure!(
            present.is_empty(),
            "each of these exists, so nothing was written. Move them away, or choose another folder with --out:{}",
            guard::listed(folder, &present)
        );
        Ok(())
    }

    /// A unified diff from `folder` to these files; empty if it is current. Foreign files count as differences.
    pub fn diff(&self, folder: impl AsRef<Path>) -> Result<String> {
        self.diff_where(folder.as_ref(), |_| true)
    }

    /// As [`diff`](Self::diff), for a folder that also holds the author's sources: only our subfolders count.
    pub(crate) fn diff_subfolders(&self, folder: &Path) -> Result<String> {
        let earlier = Index::read(folder)?;
        let ours: BTreeSet<_> = self
            .0
            .keys()
            .map(String::as_str)
            .chain(earlier.paths())
            .filter_map(|path| path.split('/').next())
            .collect();
        self.diff_where(folder, |top| ours.contains(top))
    }

    fn diff_where(&self, folder: &Path, counts: impl Fn(&str) -> bool) -> Result<String> {
        let index = Index::of(self).to_string();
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
            let file = folder.join(&path);
            disk::refuse_unless_plain(&file)?;
            let content = fs::read(file).with_context(|| format!("cannot read {path}"))?;
            Ok((path, content))
        };
        paths_under(folder, counts)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }
}
