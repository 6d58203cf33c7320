//! The published catalog that a new version joins.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{
    archive,
    breaking::lower_versions,
    catalog_rules::{NEVER_CHANGES, refuse_new_deprecations, refuse_unpublished_history},
    descriptor::ManifestContent,
    parse_version,
    reference::{Reference, reference},
    refuse_change,
    registry::{Manifest, Registry},
};
use crate::{
    model::Model,
    object::{
        catalog::{BUNDLE, Entry},
        yaml,
    },
    render::{bundle, bundle::catalog},
};

pub struct Earlier {
    pub tag: Reference,
    pub manifest: Manifest,
    pub entries: Vec<Value>,
    has_base: bool,
}

/// The catalog's file in its image.
pub fn catalog_path(model: &Model) -> String {
    format!("configs/{}/catalog.yaml", model.spec.name)
}

impl Earlier {
    pub async fn read(registry: &Registry, model: &Model, tag: Reference) -> Result<Option<Self>> {
        let Some(manifest) = registry.manifest(&tag).await? else { return Ok(None) };
        let foreign = || {
            format!(
                "{tag} is not a catalog that dunnage published, and would be replaced: move it, or publish to another path"
            )
        };
        let platforms = registry.platforms(&tag, &manifest).await?;
        let layers = platforms.first().map(|platform| ManifestContent(platform).layers()).unwrap_or_default();
        let layer = registry.blob(&tag, layers.last().with_context(foreign)?).await?;
        let files = archive::unpack(&layer).with_context(foreign)?;
        // Any other file would be missing from the next version.
        ensure!(files.iter().count() == 1, foreign());
        let text = files.get(&catalog_path(model)).with_context(foreign)?;
        let entries = yaml::parse(&String::from_utf8_lossy(text), &tag.to_string())?;
        ensure!(!entries.is_empty(), foreign());
        let has_base = layers.len() > 1;
        Ok(Some(Self { tag, manifest, entries, has_base }))
    }

    /// Where `latest` is missing, as after a copy or a retention rule: the version's tag that holds all the others.
    /// `None` only where there is no history to lose.
    pub async fn recover(registry: &Registry, model: &Model, repository: &str) -> Result<Option<Self>> {
        let tags = registry.tags(&reference(repository)?).await?;
        let mut versions: Vec<_> = tags.iter().filter_map(|tag| Some((version_of_tag(tag)?, tag))).collect();
        versions.sort();
        let mut fullest: Option<Self> = None;
        // A backport is published later than a higher version.
        for (version, tag) in versions.into_iter().rev() {
            let name = bundle::csv_name(&model.spec.name, &version.to_string());
            if fullest.as_ref().is_some_and(|fullest| fullest.has_bundle(&name)) {
                continue;
            }
            let Some(next) = Self::read(registry, model, reference(&format!("{repository}:{tag}"))?).await? else {
                continue;
            };
            if let Some(other) = fullest.filter(|other| !other.bundles().all(|name| next.has_bundle(name))) {
                bail!(
                    "{repository} has no tag `latest`, and {} and {} each hold a version that the other lacks: \
                     tag the one to go on from as `latest`, then publish the missing versions again",
                    other.tag,
                    next.tag
                );
            }
            fullest = Some(next);
        }
        if fullest.is_none() && model.previous_catalog.is_empty() {
            // cosign keeps signatures under `sha256-…`.
            if let Some(tag) = tags.iter().find(|tag| !tag.starts_with("sha256-")) {
                bail!(
                    "{repository} has the tag `{tag}` and no `latest`, so the catalog would start anew: \
                     tag the current catalog as `latest`, or name its catalog.yaml in olm.previousCatalog"
                );
            }
        }
        Ok(fullest)
    }

    fn bundles(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(Entry).filter(|entry| entry.schema() == Some(BUNDLE)).map(Entry::name)
    }

    fn has_bundle(&self, name: &str) -> bool {
        self.bundles().any(|bundle| bundle == name)
    }

    /// Whether it holds this version already. What publishing would lose, or could not add, is refused.
    pub fn holds(&self, model: &Model, bundle: &str, wants_base: bool) -> Result<bool> {
        let (package, own) = (&model.spec.name, bundle::csv_name(&model.spec.name, &model.spec.version));
        let tag = &self.tag;
        let Some(entry) = catalog::find(&self.entries, BUNDLE, package, &own) else {
            ensure!(
                wants_base || !self.has_base,
                "{tag} is built on an opm image, and would lose it: add --catalog-base"
            );
            refuse_unpublished_history(model, &self.entries, tag)?;
            return Ok(false);
        };
        // One registry may have several names.
        let digest = |image| crate::object::image::Image::parse(image).digest;
        ensure!(digest(entry.image()) == digest(bundle), refuse_change(&format!("{own} in {tag}")));
        ensure!(self.has_base || !wants_base, "{NEVER_CHANGES}, so --catalog-base must wait for the next `version`");
        refuse_new_deprecations(model, &self.entries)?;
        Ok(true)
    }
}

/// Published bundles show that there was a catalog, though none of its tags is left.
pub async fn refuse_new_start(registry: &Registry, model: &Model, path: &str) -> Result<()> {
    let name = &model.spec.name;
    let tags = registry.tags(&reference(&format!("{path}/{name}-bundle"))?).await?;
    let versions = tags.iter().filter_map(|tag| version_of_tag(tag)).map(|version| version.to_string()).collect();
    if let Some(version) = lower_versions(model, versions).pop() {
        bail!(
            "{path} has the bundle {name} {version} and no catalog, so the catalog would start anew: restore \
             {name}-catalog:latest, name its catalog.yaml in olm.previousCatalog, or publish again from {version} on"
        );
    }
    Ok(())
}

fn version_of_tag(tag: &str) -> Option<semver::Version> {
    parse_version(&tag.replace('_', "+"))
}
