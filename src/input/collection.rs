//! A folder of several packages: what `generate` writes, or what `publish` fills.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use semver::Version;

use super::document;
use crate::{
    Target,
    files::INDEX,
    object::{chart::ChartMetadata, json::Json, kinds::some_of, limits::Allowance, manifests, yaml},
};

/// A chart, a bundle or plain manifests in the folder.
pub struct Member {
    pub target: Target,
    pub path: PathBuf,
}

struct Release {
    package: String,
    version: Version,
    member: Member,
}

pub struct Collection {
    folder: PathBuf,
    /// Of one version, where `generate` wrote the folder.
    generated: Vec<Member>,
    published: Vec<Release>,
}

pub(super) fn is_bundle(folder: &Path) -> bool {
    folder.join("manifests").is_dir() && folder.join("metadata").is_dir()
}

/// Whether dunnage wrote it, so that its kustomization adds nothing to its files.
pub(super) fn is_manifests(folder: &Path) -> bool {
    let text = yaml::read_text(&folder.join(manifests::KUSTOMIZATION));
    text.is_ok_and(|text| manifests::identity(&text).is_some())
}

/// The visible entries, sorted. What is no folder has none.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    let mut names: Vec<_> = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

/// Other tools may put a `v` before it.
pub fn parse_version(text: &str) -> Option<Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

fn generated(folder: &Path) -> Result<Vec<Member>> {
    let has_manifests = is_manifests(&folder.join("manifests"));
    let is_ours = |name: &String| {
        ["chart", "bundle", "catalog"].contains(&name.as_str())
            || name.starts_with("chart-crds-")
            || (name == "manifests" && has_manifests)
    };
    let (chart, bundle, mut members) = (folder.join("chart"), folder.join("bundle"), Vec::new());
    if chart.join("Chart.yaml").is_file() {
        members.push(Member { target: Target::Helm, path: chart });
    }
    if is_bundle(&bundle) {
        members.push(Member { target: Target::Olm, path: bundle });
    }
    if has_manifests {
        members.push(Member { target: Target::Manifests, path: folder.join("manifests") });
    }
    // In anyone else's folder, the other files would go unchecked without a word.
    if !members.is_empty() && !folder.join(INDEX).is_file() && !names_in(folder)?.iter().all(is_ours) {
        members.clear();
    }
    Ok(members)
}

fn published_charts(folder: &Path) -> Result<Vec<Release>> {
    // A folder of manifests may have an index.yaml of its own.
    let index = if folder.is_dir() { document(&folder.join("index.yaml"), &Allowance::default())? } else { None };
    let Some(index) = index.filter(|index| index.object.kind().is_empty()) else { return Ok(Vec::new()) };
    let mut releases = Vec::new();
    for (package, entries) in index.object["entries"].entries() {
        // A chart of CRDs is read with the chart that names it.
        let is_companion = package
            .rsplit_once("-crds-")
            .is_some_and(|(main, number)| number.parse::<u32>().is_ok() && index.object["entries"].get(main).is_some());
        for text in entries.list().iter().filter_map(|entry| ChartMetadata(entry).version()) {
            let Some(version) = parse_version(text).filter(|_| !is_companion) else { continue };
            let file = format!("{package}-{text}.tgz");
            ensure!(!file.contains(['/', '\\']), "{}: `{package}` is not a chart's name: fix it", index.place);
            let member = Member { target: Target::Helm, path: folder.join(file) };
            releases.push(Release { package: package.clone(), version, member });
        }
    }
    Ok(releases)
}

/// `folder` has a bundle for each version, as in community-operators, or manifests for each.
fn published_versions(folder: &Path, package: &str) -> Result<Vec<Release>> {
    let release = |name: String| {
        let (version, path) = (parse_version(&name)?, folder.join(&name));
        let target = match (is_bundle(&path), is_manifests(&path)) {
            (true, _) => Target::Olm,
            (_, true) => Target::Manifests,
            _ => return None,
        };
        Some(Release { package: package.to_owned(), version, member: Member { target, path } })
    };
    Ok(names_in(folder)?.into_iter().filter_map(release).collect())
}

impl Collection {
    /// `None` for anything else.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        if !folder.is_dir() || ["dunnage.yaml", "Chart.yaml"].iter().any(|file| folder.join(file).is_file()) {
            return Ok(None);
        }
        let own_name = folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut published = published_charts(folder)?;
        published.extend(published_versions(folder, &own_name)?);
        for home in ["operators", "manifests"].map(|home| folder.join(home)) {
            for package in names_in(&home)? {
                published.extend(published_versions(&home.join(&package), &package)?);
            }
        }
        let collection = Self { folder: folder.to_owned(), generated: generated(folder)?, published };
        Ok(Some(collection).filter(|all| !all.generated.is_empty() || !all.published.is_empty()))
    }

    fn packages(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.published.iter().map(|release| release.package.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn newest_of(&self, package: &str, up_to: Option<&Version>) -> Vec<&Member> {
        let is_wanted =
            |release: &&Release| release.package == package && up_to.is_none_or(|own| release.version <= *own);
        let releases = || self.published.iter().filter(is_wanted);
        let newest = releases().map(|release| &release.version).max();
        releases().filter(|release| Some(&release.version) == newest).map(|release| &release.member).collect()
    }

    /// The newest version of each package.
    pub fn newest(&self) -> Vec<&Member> {
        let published = self.packages().into_iter().flat_map(|package| self.newest_of(package, None));
        self.generated.iter().chain(published).collect()
    }

    /// What a package follows: the highest version up to its own, so that a backport is compared with its own line.
    pub fn predecessor(&self, package: Option<&str>, version: Option<&Version>) -> Result<Vec<&Member>> {
        if self.published.is_empty() {
            return Ok(self.generated.iter().collect());
        }
        let (folder, packages) = (self.folder.display(), self.packages());
        let remedy = "name the earlier chart or bundle itself";
        let package = match (package, &packages[..]) {
            (Some(package), _) if packages.contains(&package) => package,
            (Some(package), _) => bail!("{folder} has no package {package}, only {}: {remedy}", some_of(packages)),
            (None, [only]) => only,
            (None, _) => bail!("{folder} has several packages ({}): {remedy}", some_of(packages)),
        };
        let members = self.newest_of(package, version);
        ensure!(!members.is_empty(), "{folder} has only later versions of {package}: {remedy}");
        Ok(members)
    }
}
