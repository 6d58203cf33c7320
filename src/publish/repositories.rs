//! Reads what a registry holds of a package.

use anyhow::Result;

use super::{
    archive,
    breaking::Published,
    descriptor::{Descriptor, ManifestContent},
    image::CHART,
    reference::{Reference, reference},
    registry::Registry,
};
use crate::{files::Files, model::placeholder::version_tag};

/// A package's repositories under `HOST/PATH`.
pub struct Repositories<'a> {
    pub registry: &'a Registry,
    pub path: &'a str,
    pub package: &'a str,
}

impl Repositories<'_> {
    async fn versions(&self, repository: &str) -> Result<Vec<String>> {
        let tags = self.registry.tags(&reference(&format!("{}/{repository}", self.path))?).await?;
        Ok(tags.iter().map(|tag| tag.replace('_', "+")).collect())
    }

    pub fn tag(&self, repository: &str, version: &str) -> Result<Reference> {
        reference(&format!("{}/{repository}:{}", self.path, version_tag(version)))
    }

    /// Those of the image `NAME-KIND`.
    async fn image_files(&self, kind: &str, version: &str) -> Result<Option<Files>> {
        let tag = self.tag(&format!("{}-{kind}", self.package), version)?;
        let Some(manifest) = self.registry.manifest(&tag).await? else { return Ok(None) };
        let (platforms, mut files) = (self.registry.platforms(&tag, &manifest).await?, Files::default());
        for layer in platforms.iter().take(1).flat_map(|platform| ManifestContent(platform).layers()) {
            files.extend(archive::unpack(&self.registry.blob(&tag, layer).await?)?);
        }
        Ok(Some(files))
    }
}

impl Published for Repositories<'_> {
    async fn chart_versions(&self, name: &str) -> Result<Vec<String>> {
        self.versions(name).await
    }

    async fn chart(&self, name: &str, version: &str) -> Result<Option<Files>> {
        let tag = self.tag(name, version)?;
        let Some(manifest) = self.registry.manifest(&tag).await? else { return Ok(None) };
        // The operator's image may share the repository.
        let layers = ManifestContent(&manifest.content).layers();
        let Some(layer) = layers.into_iter().find(|layer| Descriptor(layer).media_type() == CHART) else {
            return Ok(None);
        };
        archive::unpack_chart(&self.registry.blob(&tag, layer).await?).map(Some)
    }

    async fn bundle_versions(&self) -> Result<Vec<String>> {
        self.versions(&format!("{}-bundle", self.package)).await
    }

    async fn bundle(&self, version: &str) -> Result<Option<Files>> {
        self.image_files("bundle", version).await
    }

    async fn manifests_versions(&self) -> Result<Vec<String>> {
        self.versions(&format!("{}-manifests", self.package)).await
    }

    async fn manifests(&self, version: &str) -> Result<Option<Files>> {
        self.image_files("manifests", version).await
    }
}
