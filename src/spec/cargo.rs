//! A spec's identity from a crate's manifest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Spec;

/// What is read of the output of `cargo metadata`.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    manifest_path: PathBuf,
    description: Option<String>,
    license: Option<String>,
    repository: Option<String>,
    homepage: Option<String>,
    documentation: Option<String>,
    keywords: Vec<String>,
    authors: Vec<String>,
}

impl Spec {
    /// A package with the name, version, description, licence, authors, keywords and links of a crate. Its paths
    /// are relative to that crate. It asks `cargo`, so that fields inherited from a workspace count.
    #[track_caller]
    pub fn from_cargo(manifest: impl AsRef<Path>) -> Result<Self> {
        let path =
            manifest.as_ref().canonicalize().with_context(|| format!("cannot read {}", manifest.as_ref().display()))?;
        let mut cargo = std::process::Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        let output = cargo
            .args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"])
            .arg(&path)
            .output()
            .context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "cargo cannot read {}: {}",
            path.display(),
            String::from_utf8_lossy(&output.stderr)
        );
        let metadata: Metadata = serde_json::from_slice(&output.stdout)?;
        let is_it = |package: &Package| package.manifest_path.canonicalize().is_ok_and(|known| known == path);
        let package =
            metadata.packages.into_iter().find(is_it).with_context(|| format!("{} has no package", path.display()))?;
        let mut spec = Self::new(package.name.to_lowercase().replace('_', "-"), package.version);
        spec.description = package.description.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        spec.origin.folder = path.parent().map(Path::to_owned).unwrap_or_default();
        let listing = &mut spec.listing;
        (listing.license, listing.repository, listing.keywords) =
            (package.license, package.repository, package.keywords);
        let links = [("Home", package.homepage), ("Documentation", package.documentation)];
        listing.links = links.into_iter().filter_map(|(title, url)| Some((title.into(), url?))).collect();
        let addressed = package.authors.iter().filter_map(|author| author.strip_suffix('>')?.split_once(" <"));
        listing.maintainers = addressed.map(|(name, email)| (name.into(), email.into())).collect();
        Ok(spec)
    }

    /// The package's version, as for an image's tag.
    pub fn package_version(&self) -> &str {
        &self.version
    }
}
