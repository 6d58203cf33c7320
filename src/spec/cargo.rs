//! A spec's identity from a crate's manifest.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Spec;
use crate::object::json::Json;

impl Spec {
    /// A package with the name, version, description, licence, authors, keywords and links of a crate. Its paths
    /// are relative to that crate. It asks `cargo`, so that fields inherited from a workspace count.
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
        let metadata: Value = serde_json::from_slice(&output.stdout)?;
        let is_it = |package: &&Value| {
            Path::new(package["manifest_path"].text()).canonicalize().is_ok_and(|known| known == path)
        };
        let package = metadata["packages"]
            .list()
            .iter()
            .find(is_it)
            .with_context(|| format!("{} has no package", path.display()))?;
        let text = |field: &str| package[field].as_str().map(str::to_owned);
        let mut spec = Self::new(package["name"].text().to_lowercase().replace('_', "-"), package["version"].text());
        spec.description = package["description"].text().split_whitespace().collect::<Vec<_>>().join(" ");
        spec.origin.folder = path.parent().map(Path::to_owned).unwrap_or_default();
        let listing = &mut spec.listing;
        (listing.license, listing.repository) = (text("license"), text("repository"));
        listing.keywords = package["keywords"].texts().map(str::to_owned).collect();
        listing.links = [("Home", "homepage"), ("Documentation", "documentation")]
            .into_iter()
            .filter_map(|(title, field)| Some((title.into(), text(field)?)))
            .collect();
        let addressed = package["authors"].texts().filter_map(|author| author.strip_suffix('>')?.split_once(" <"));
        listing.maintainers = addressed.map(|(name, email)| (name.into(), email.into())).collect();
        Ok(spec)
    }

    /// The package's version, as for an image's tag.
    pub fn package_version(&self) -> &str {
        &self.version
    }
}
