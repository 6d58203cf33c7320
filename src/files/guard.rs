//! What `generate` refuses to replace: a stranger's file, a hand edit, and another package's output.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, bail};

use super::{
    Files,
    index::{Index, fingerprint},
};
use crate::object::{manifests, yaml};

/// The files that say whose output this is, and where in them.
const PACKAGE_NAMES: [(&str, &str); 2] = [
    ("chart/Chart.yaml", "/name"),
    ("bundle/metadata/annotations.yaml", "/annotations/operators.operatorframework.io.bundle.package.v1"),
];
/// This one says so in its heading.
const MANIFESTS: &str = "manifests/install.yaml";

/// `present` has what the folder holds at the paths of `wanted` and of `earlier`.
pub fn check(folder: &Path, wanted: &Files, earlier: &Index, present: &BTreeMap<&str, Vec<u8>>) -> Result<()> {
    let (mut foreign, mut edited) = (Vec::new(), Vec::new());
    for (path, content) in present {
        if wanted.get(path).is_some_and(|new| new == content || fingerprint(new) == fingerprint(content)) {
            continue;
        }
        if !earlier.lists(path) {
            foreign.push(*path);
        } else if earlier.is_edited(path, content) {
            edited.push(*path);
        }
    }
    if !foreign.is_empty() {
        bail!(
            "each of these exists and dunnage did not write it, so nothing was written. Move them away, or generate \
             into another folder:{}",
            listed(folder, &foreign)
        );
    }
    if !edited.is_empty() {
        bail!(
            "these were changed since dunnage wrote them, so nothing was written. `generate --check` shows how they \
             differ. Put what you want to keep into the spec, then delete them and run this again:{}",
            listed(folder, &edited)
        );
    }
    let ours = package_of(|path| wanted.get(path));
    let theirs = package_of(|path| present.get(path).map(Vec::as_slice));
    if let Some(((_, ours), (file, theirs))) = ours.zip(theirs)
        && ours != theirs
    {
        let folders: BTreeSet<_> = earlier.paths().filter_map(|path| path.split('/').next()).collect();
        bail!(
            "{} is of the package {theirs}, and this is {ours}, so nothing was written. Choose another folder with \
             --out. If the package was renamed, delete these and run this again:{}",
            folder.join(file).display(),
            listed(folder, &Vec::from_iter(folders))
        );
    }
    Ok(())
}

/// The file that names the package, and that name.
fn package_of<'a>(content_of: impl Fn(&str) -> Option<&'a [u8]>) -> Option<(&'static str, String)> {
    let text_of = |path| str::from_utf8(content_of(path)?).ok();
    let in_field = PACKAGE_NAMES.into_iter().find_map(|(path, pointer)| {
        let documents = yaml::parse(text_of(path)?, path).ok()?;
        Some((path, documents.first()?.pointer(pointer)?.as_str()?.to_owned()))
    });
    in_field.or_else(|| Some((MANIFESTS, manifests::identity(text_of(MANIFESTS)?)?.0.to_owned())))
}

/// A line for each path.
pub fn listed(folder: &Path, paths: &[&str]) -> String {
    paths.iter().map(|path| format!("\n  {}", folder.join(path).display())).collect()
}
