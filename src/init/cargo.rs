//! The operator's Cargo package: what the xtask takes from it, and how the xtask joins it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value, value};

use crate::object::yaml;

/// The versions that dunnage is built with, for an operator that has none yet. A test holds them to Cargo.toml.
const KUBE: &str = "5.3";
const K8S_OPENAPI: &str = "0.29";

pub struct Package {
    folder: PathBuf,
    manifest: DocumentMut,
    pub name: String,
    /// The manifest of a workspace further up that the package belongs to.
    outer: Option<(PathBuf, DocumentMut)>,
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self> {
        let manifest = read_toml(&folder.join("Cargo.toml")).context("--rust needs a Cargo package")?;
        let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
        let name = name.context("Cargo.toml has no package: name the operator's own folder with --out")?.to_owned();
        let outer = if manifest.contains_key("workspace") { None } else { outer_workspace(folder) };
        Ok(Self { folder: folder.to_owned(), manifest, name, outer })
    }

    /// The root of the library target.
    pub fn library(&self) -> Option<PathBuf> {
        let given = self.manifest.get("lib").and_then(|library| library.get("path")?.as_str());
        Some(self.folder.join(given.unwrap_or("src/lib.rs"))).filter(|root| root.is_file())
    }

    pub fn repository(&self) -> Option<&str> {
        let own = self.manifest.get("package")?.get("repository")?;
        own.as_str().or_else(|| self.workspace()?.get("package")?.get("repository")?.as_str())
    }

    fn workspace(&self) -> Option<&Item> {
        self.outer.as_ref().map_or(&self.manifest, |(_, outer)| outer).get("workspace")
    }

    fn dependency(&self, name: &str) -> Option<&Item> {
        let mut all = self.manifest.get("dependencies")?.as_table_like()?.iter();
        all.find(|(key, entry)| entry.get("package").and_then(Item::as_str).unwrap_or(key) == name).map(|found| found.1)
    }

    /// The operator's own entry, and the workspace's that it inherits.
    fn entries(&self, name: &str) -> impl Iterator<Item = &Item> {
        let own = self.dependency(name);
        let inherits = own.is_some_and(|entry| entry.get("workspace").is_some());
        own.into_iter().chain(self.workspace().filter(|_| inherits).and_then(|all| all.get("dependencies")?.get(name)))
    }

    /// From the operator's own source, so that its types and the xtask's traits are of one version.
    fn same_dependency(&self, name: &str, otherwise: &str) -> InlineTable {
        let mut entry = InlineTable::new();
        let own = self.dependency(name);
        for key in ["workspace", "version", "registry", "git", "branch", "tag", "rev"] {
            if let Some(given) = own.and_then(|own| own.get(key)?.as_value()) {
                entry.insert(key, given.clone().decorated(" ", ""));
            }
        }
        if let Some(path) = own.and_then(|own| own.get("path")?.as_str()) {
            entry.insert("path", Path::new("..").join(path).to_string_lossy().as_ref().into());
        }
        if entry.is_empty() {
            entry.insert("version", own.and_then(Item::as_str).unwrap_or(otherwise).into());
        }
        entry
    }

    pub fn kube(&self) -> InlineTable {
        let mut entry = self.same_dependency("kube", KUBE);
        if !entry.contains_key("workspace") {
            entry.insert("default-features", false.into());
        }
        entry
    }

    pub fn k8s_openapi(&self, has_library: bool) -> InlineTable {
        let mut entry = self.same_dependency("k8s-openapi", K8S_OPENAPI);
        match self.kubernetes_feature() {
            // It comes with the operator's library, so it is changed in one place.
            Some(_) if has_library => {}
            feature => drop(entry.insert("features", Array::from_iter([feature.unwrap_or("latest")]).into())),
        }
        entry
    }

    fn kubernetes_feature(&self) -> Option<&str> {
        let lists = self.entries("k8s-openapi").filter_map(|entry| entry.get("features")?.as_array());
        let mut features = lists.flatten().filter_map(Value::as_str);
        features.find(|feature| feature.starts_with("v1_") || ["latest", "earliest"].contains(feature))
    }

    /// Whether dunnage's `latest` would be a second Kubernetes version for one k8s-openapi, which fails the build.
    pub fn chooses_kubernetes_version(&self) -> bool {
        let ours = semver::Version::parse(&format!("{K8S_OPENAPI}.0"));
        let version = self.entries("k8s-openapi").find_map(|entry| entry.as_str().or(entry.get("version")?.as_str()));
        let is_ours = version.and_then(|text| semver::VersionReq::parse(text).ok()).zip(ours.ok()).is_some_and(
            |(theirs, ours)| {
                theirs.comparators.iter().any(|one| (one.major, one.minor) == (ours.major, Some(ours.minor)))
            },
        );
        is_ours && self.kubernetes_feature().is_some_and(|feature| feature != "latest")
    }

    /// Cargo's files with the xtask in them, by path.
    pub fn with_xtask(&self, notes: &mut Vec<String>) -> Result<Vec<(&'static str, DocumentMut)>> {
        let mut edits = Vec::new();
        match &self.outer {
            // A `[workspace]` here would be a second root.
            Some((path, _)) => notes.push(format!("add the new folder xtask to `members` in {}", path.display())),
            None => edits.push(("Cargo.toml", with_member(self.manifest.clone())?)),
        }
        let path = self.folder.join(".cargo/config.toml");
        edits.push((
            ".cargo/config.toml",
            with_alias(if path.exists() { read_toml(&path)? } else { DocumentMut::new() })?,
        ));
        Ok(edits)
    }
}

fn read_toml(path: &Path) -> Result<DocumentMut> {
    yaml::read_text(path)?.parse().with_context(|| format!("cannot read {}", path.display()))
}

fn outer_workspace(folder: &Path) -> Option<(PathBuf, DocumentMut)> {
    let folder = folder.canonicalize().ok()?;
    folder.ancestors().skip(1).find_map(|root| {
        let path = root.join("Cargo.toml");
        let manifest = read_toml(&path).ok()?;
        let excluded = manifest.get("workspace")?.get("exclude").and_then(Item::as_array);
        let is_excluded =
            excluded.into_iter().flatten().filter_map(Value::as_str).any(|part| folder.starts_with(root.join(part)));
        (!is_excluded).then_some((path, manifest))
    })
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn toml_edit::TableLike> {
    document
        .entry(name)
        .or_insert(Item::Table(Table::new()))
        .as_table_like_mut()
        .with_context(|| format!("`{name}` is not a table"))
}

fn with_member(mut manifest: DocumentMut) -> Result<DocumentMut> {
    let members = table(&mut manifest, "workspace")?
        .entry("members")
        .or_insert(value(Array::new()))
        .as_array_mut()
        .context("workspace.members is not a list")?;
    if !members.iter().any(|member| member.as_str() == Some("xtask")) {
        members.push("xtask");
    }
    Ok(manifest)
}

fn with_alias(mut configuration: DocumentMut) -> Result<DocumentMut> {
    if table(&mut configuration, "alias")?.insert("xtask", value("run --package xtask --")).is_some() {
        bail!("this project has an xtask already: call `dunnage::run(spec)` from it");
    }
    Ok(configuration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_versions_are_those_that_dunnage_is_built_with() {
        let manifest = read_toml(&Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")).unwrap();
        let ours = &manifest["workspace"]["dependencies"];
        assert_eq!([ours["kube"].as_str(), ours["k8s-openapi"].as_str()], [Some(KUBE), Some(K8S_OPENAPI)]);
    }
}
