//! Rendered output: a sorted map of paths to bytes.

mod disk;
mod folder;
mod guard;
mod index;
pub(crate) mod paths;
pub mod scratch;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

pub(crate) use self::index::INDEX;
use crate::object::{json::Json, names};

/// Generated files, by `/`-separated relative path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    /// The content of one file, such as `chart/Chart.yaml`.
    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(Vec::as_slice)
    }

    /// Every path with its content, sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(path, content)| (path.as_str(), content.as_slice()))
    }

    pub(crate) fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Result<()> {
        let path = path.into();
        if let Some((cause, remedy)) = paths::fault(&path) {
            bail!("{cause}. {remedy}");
        }
        ensure!(!self.0.contains_key(&path), "two files would be written to {path}: rename one");
        self.0.insert(path, content.into());
        Ok(())
    }

    /// For a path that is known to be plain.
    pub(crate) fn replace(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        self.0.insert(path.to_owned(), content.into());
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|path, _| keeps(path));
    }

    pub(crate) fn add_folder(&mut self, name: &str, files: Files) {
        self.0.extend(files.0.into_iter().map(|(path, content)| (format!("{name}/{path}"), content)));
    }

    pub(crate) fn extend(&mut self, files: Files) {
        self.0.extend(files.0);
    }

    pub(crate) fn folder(&self, name: &str) -> Files {
        let inside = |(path, content): (&str, &[u8])| {
            Some((path.strip_prefix(name)?.strip_prefix('/')?.to_owned(), content.to_vec()))
        };
        Self(self.iter().filter_map(inside).collect())
    }
}

/// Gives each object a file stem of its own.
#[derive(Default)]
pub struct Stems(BTreeSet<String>);

impl Stems {
    pub fn of(&mut self, object: &serde_json::Value) -> String {
        let name = object.name().replace("${dunnage.", "").replace('}', "");
        let stem = names::file_stem(&format!("{name}.{}", object.kind()));
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        [stem.clone()].into_iter().chain(numbered).find(|stem| self.0.insert(stem.clone())).unwrap_or_default()
    }
}

pub fn unified_diff(old: &str, new: &str, from: &str, to: &str) -> String {
    let hunks = similar::TextDiff::from_lines(old, new).unified_diff().to_string();
    format!("--- {from}\n+++ {to}\n{hunks}")
}
