//! The CRDs that a Cargo package defines in Rust.

use std::{cmp::Reverse, collections::BTreeMap, path::Path};

use anyhow::Result;
use serde::Serialize;

use super::sources::{Arguments, Crate, KubeType};

#[derive(Serialize)]
pub struct CrdTypes {
    /// The path of the stored version's type, within the library.
    pub stored: String,
    pub other_versions: Vec<String>,
    pub cluster_scoped: bool,
}

/// What is left out, and what was chosen, goes to `notes`.
pub fn find(folder: &Path, library: Option<&Path>, notes: &mut Vec<String>) -> Result<Vec<CrdTypes>> {
    let krate = library.map(Crate::read).transpose()?.unwrap_or_default();
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for KubeType { path, arguments } in &krate.types {
        let name = path.join("::");
        if argument(arguments, "schema") == "disabled" {
            notes.push(format!("`{name}` has no schema, so it is left out as another package's CRD"));
        } else if let Some(public) = krate.public_path(path) {
            let key = (argument(arguments, "group"), argument(arguments, "kind"));
            by_kind.entry(key).or_default().push((public.join("::"), arguments));
        } else {
            notes.push(format!("`{name}` is private, so it is left out: make it public, and add it to the spec"));
        }
    }
    let program = folder.join("src/main.rs");
    let in_program = if program.is_file() { Crate::read(&program)?.types } else { Vec::new() };
    for KubeType { path, .. } in in_program.iter().filter(|own| krate.types.iter().all(|known| known.path != own.path))
    {
        let name = path.join("::");
        notes.push(format!("`{name}` is in the program, which the xtask cannot use: move it to src/lib.rs"));
    }
    if by_kind.is_empty() {
        notes.push("found no public type with #[derive(CustomResource)] in a library, so the spec has no CRD".into());
    }
    let mut crds = Vec::new();
    for ((_, kind), mut versions) in by_kind {
        versions.sort_by_key(|(_, arguments)| {
            (argument(arguments, "storage") == "false", Reverse(priority(argument(arguments, "version"))))
        });
        let (stored, arguments) = versions.remove(0);
        if !versions.is_empty() {
            let version = argument(arguments, "version");
            notes.push(format!(
                "{kind} has several versions, and {version} is stored. If their fields differ, add a conversion webhook"
            ));
        }
        let cluster_scoped = arguments.get("namespaced").is_none_or(|value| value == "false");
        if cluster_scoped {
            notes.push(format!("{kind} is cluster-scoped. If that is not meant, add `namespaced` to its #[kube(…)]"));
        }
        let other_versions = versions.into_iter().map(|(path, _)| path).collect();
        crds.push(CrdTypes { stored, other_versions, cluster_scoped });
    }
    Ok(crds)
}

fn argument<'a>(arguments: &'a Arguments, key: &str) -> &'a str {
    arguments.get(key).map_or("", String::as_str)
}

/// Kubernetes's order: released before beta before alpha, and then the higher numbers.
fn priority(version: &str) -> Option<(u8, u32, u32)> {
    let numbers = version.strip_prefix('v')?;
    for (stage, word) in [(0, "alpha"), (1, "beta")] {
        if let Some((major, minor)) = numbers.split_once(word) {
            return Some((stage, major.parse().ok()?, minor.parse().ok()?));
        }
    }
    Some((2, numbers.parse().ok()?, 0))
}
