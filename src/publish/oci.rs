//! The chart, the plain manifests, the bundle image and the catalog image, in a registry.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{
    Artifact, Options, archive,
    archive::PackedChart,
    breaking,
    breaking::Published,
    catalog_image::Catalog,
    descriptor::{Descriptor, ManifestContent},
    destination::Destination,
    image::{Blob, Image},
    manifests_of,
    reference::{Reference, reference},
    refuse_change,
    registry::Registry,
    signing,
};
use crate::{
    Target,
    files::Files,
    model::Model,
    object::{digest, json::Labels},
};

const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

pub async fn pin_images(model: &mut Model, registry: &Registry) -> Result<()> {
    let mut pinned = BTreeMap::new();
    model.visit_images(|image| drop(pinned.insert(image.clone(), image.clone())));
    for (image, pinned) in pinned.iter_mut().filter(|(image, _)| !image.contains('@')) {
        let manifest = registry
            .manifest(&reference(image)?)
            .await?
            .with_context(|| format!("the image {image} does not exist: push it first"))?;
        *pinned = format!("{image}@{}", manifest.digest);
    }
    model.visit_images(|image| *image = pinned[image].clone());
    Ok(())
}

/// Whether the image is new under a tag that never moves. Other content there is refused.
async fn settle(registry: &Registry, kind: &'static str, tag: &Reference, image: &Image) -> Result<Artifact> {
    let (digest, new) = match registry.manifest(tag).await? {
        None => (image.manifest.digest(), true),
        Some(published) if published.digest == image.manifest.digest() => (published.digest, false),
        Some(published) => {
            // A signature, or another version of the compressor, changes the digest and not the content.
            let layers = ManifestContent(&published.content).layers();
            let layer = layers.first().ok_or_else(|| refuse_change(&tag.to_string()))?;
            let ours = digest::gunzip(&image.blobs[1].bytes)?;
            let is_same = digest::gunzip(&registry.blob(tag, layer).await?).is_ok_and(|theirs| theirs == ours);
            ensure!(is_same, refuse_change(&tag.to_string()));
            (published.digest, false)
        }
    };
    Ok(Artifact { kind, reference: tag.to_string(), digest, new })
}

/// A registry cannot refuse to move a tag, so it is looked at once more after the slow part.
async fn push_new(registry: &Registry, tag: &Reference, image: &Image) -> Result<()> {
    for blob in &image.blobs {
        registry.push_blob(tag, &blob.bytes).await?;
    }
    ensure!(
        registry.manifest(tag).await?.is_none_or(|now| now.digest == image.manifest.digest()),
        "something else published {tag} meanwhile, and it is kept: run this again to see whether it is the same"
    );
    registry.push_manifest(tag, &image.manifest).await
}

pub async fn publish(model: &Model, path: &str, options: &Options, progress: &dyn Fn(&str)) -> Result<Vec<Artifact>> {
    let (registry, name, version) =
        (Registry::new(Destination::Registry(path), options.access())?, &model.spec.name, model.tag());
    let published = Repositories { registry: &registry, path, package: name };
    let (charts, mut planned) = (PackedChart::all(model)?, Vec::new());
    if !options.dry_run {
        let images = [(Target::Manifests, "manifests"), (Target::Olm, "bundle"), (Target::Olm, "catalog")];
        let images = images
            .into_iter()
            .filter(|(target, _)| model.spec.has_target(*target))
            .map(|(_, kind)| format!("{name}-{kind}"));
        for repository in charts.iter().map(|chart| chart.name().to_owned()).chain(images) {
            registry.create_if_denied(&reference(&format!("{path}/{repository}"))?).await?;
        }
    }
    for chart in &charts {
        let image = chart_image(chart, options)?;
        let tag = reference(&format!("{path}/{}:{}", chart.name(), chart.tag()))?;
        planned.push((settle(&registry, "chart", &tag, &image).await?, tag, image));
    }
    if !options.allow_breaking && planned.iter().any(|(chart, ..)| chart.new) {
        breaking::check_charts(model, &charts, &published, progress).await?;
    }
    if model.spec.has_target(Target::Manifests) {
        let files = manifests_of(model)?;
        let tag = reference(&format!("{path}/{name}-manifests:v{version}"))?;
        let image = Image::of_data(&files, &Labels::new())?;
        let artifact = settle(&registry, "manifests", &tag, &image).await?;
        if !options.allow_breaking && artifact.new {
            breaking::check_manifests(model, &files, &published, progress).await?;
        }
        planned.push((artifact, tag, image));
    }
    let mut catalog = None;
    if model.spec.has_target(Target::Olm) {
        let files = bundle_files(model)?;
        let (tag, image) = (
            reference(&format!("{path}/{name}-bundle:v{version}"))?,
            Image::of_data(&files, &crate::render::bundle::labels(model))?,
        );
        let bundle = settle(&registry, "bundle", &tag, &image).await?;
        if !options.allow_breaking && bundle.new {
            breaking::check_bundle(model, &files, &published, progress).await?;
        }
        let pinned = format!("{path}/{name}-bundle@{}", bundle.digest);
        catalog = Some(Catalog::prepare(&registry, model, path, &pinned, options.catalog_base.as_deref()).await?);
        planned.push((bundle, tag, image));
    }
    for (_, tag, image) in planned.iter().filter(|(artifact, ..)| artifact.new && !options.dry_run) {
        progress(&format!("Pushing {tag}"));
        push_new(&registry, tag, image).await?;
    }
    let mut artifacts: Vec<_> = planned.into_iter().map(|(artifact, ..)| artifact).collect();
    if let Some(catalog) = catalog {
        artifacts.push(catalog.publish(&registry, options.dry_run, progress).await?);
    }
    if let Some(key) = &options.cosign_key
        && !options.dry_run
    {
        let pin = |artifact: &Artifact| Ok(reference(&artifact.reference)?.with_digest(&artifact.digest).to_string());
        progress("Signing with cosign");
        signing::cosign(&artifacts.iter().map(pin).collect::<Result<Vec<_>>>()?, key, options)?;
    }
    Ok(artifacts)
}

fn chart_image(chart: &PackedChart, options: &Options) -> Result<Image> {
    let mut layers = vec![Blob { media_type: CHART, bytes: chart.bytes.clone() }];
    if let Some(key) = &options.gpg_key {
        layers.push(Blob { media_type: PROVENANCE, bytes: signing::provenance(chart, key)? });
    }
    Ok(Image::new(Blob::json(CHART_CONFIG, &chart.metadata), &[], layers))
}

/// What the bundle's image holds.
fn bundle_files(model: &Model) -> Result<Files> {
    let (bundle, mut files) = (crate::render::bundle::render(model)?.folder("bundle"), Files::default());
    for (path, content) in bundle.iter().filter(|(path, _)| *path != "Dockerfile") {
        files.add(path, content)?;
    }
    Ok(files)
}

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

    fn tag(&self, repository: &str, version: &str) -> Result<Reference> {
        reference(&format!("{}/{repository}:{}", self.path, version.replace('+', "_")))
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
