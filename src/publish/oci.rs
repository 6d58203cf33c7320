//! The chart, the plain manifests, the bundle image and the catalog image, in a registry.

use anyhow::{Result, ensure};

use super::{
    Artifact, Options,
    archive::PackedChart,
    breaking,
    catalog_image::Catalog,
    descriptor::ManifestContent,
    destination::Destination,
    image::{Blob, CHART, CHART_CONFIG, Image, PROVENANCE},
    manifests_of,
    reference::{Reference, reference},
    refuse_change,
    registry::Registry,
    repositories::Repositories,
    signing,
};
use crate::{
    Target,
    files::Files,
    model::Model,
    object::{digest, json::Labels},
    render::bundle,
};

/// An image under a tag that never moves.
struct Versioned {
    artifact: Artifact,
    tag: Reference,
    image: Image,
}

pub async fn publish(model: &Model, path: &str, options: &Options, progress: &dyn Fn(&str)) -> Result<Vec<Artifact>> {
    let mut registry = Registry::new(Destination::Registry(path), options.access())?;
    let charts = PackedChart::all(model)?;
    for name in repository_names(model, &charts) {
        let repository = reference(&format!("{path}/{name}"))?;
        if !registry.denies(&repository).await? {
            continue;
        }
        if options.dry_run {
            registry.assume_absent(&repository).await?;
            progress(&format!(
                "{} denies access to {}, so this dry run assumes that it does not exist yet. If it does, it was not \
                 compared, and you lack the right to read it",
                repository.host(),
                repository.repository()
            ));
        } else {
            registry.create(&repository).await?;
        }
    }
    let published = Repositories { registry: &registry, path, package: &model.spec.name };
    let (planned, catalog) = plan(model, &charts, &published, options, progress).await?;

    for Versioned { tag, image, .. } in planned.iter().filter(|one| one.artifact.new && !options.dry_run) {
        progress(&format!("Pushing {tag}"));
        push_new(&registry, tag, image).await?;
    }
    let mut artifacts: Vec<_> = planned.into_iter().map(|one| one.artifact).collect();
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

fn repository_names(model: &Model, charts: &[PackedChart]) -> Vec<String> {
    let mut names: Vec<_> = charts.iter().map(|chart| chart.name().to_owned()).collect();
    for (target, kind) in [(Target::Manifests, "manifests"), (Target::Olm, "bundle"), (Target::Olm, "catalog")] {
        if model.spec.has_target(target) {
            names.push(format!("{}-{kind}", model.spec.name));
        }
    }
    names
}

/// Changes nothing, and makes every refusal that can be made before a push.
async fn plan(
    model: &Model,
    charts: &[PackedChart],
    published: &Repositories<'_>,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Result<(Vec<Versioned>, Option<Catalog>)> {
    let Repositories { registry, path, package } = *published;
    let tag_of = |kind: &str| published.tag(&format!("{package}-{kind}"), &format!("v{}", model.spec.version));
    let mut planned = Vec::new();
    for chart in charts {
        let tag = published.tag(chart.name(), chart.version())?;
        planned.push(settle(registry, "chart", tag, chart_image(chart, options)?).await?);
    }
    if !options.allow_breaking && planned.iter().any(|chart| chart.artifact.new) {
        breaking::check_charts(model, charts, published, progress).await?;
    }
    if model.spec.has_target(Target::Manifests) {
        let files = manifests_of(model)?;
        let image = Image::of_data(&files, &Labels::new())?;
        let manifests = settle(registry, "manifests", tag_of("manifests")?, image).await?;
        if !options.allow_breaking && manifests.artifact.new {
            breaking::check_manifests(model, &files, published, progress).await?;
        }
        planned.push(manifests);
    }
    if !model.spec.has_target(Target::Olm) {
        return Ok((planned, None));
    }
    let files = bundle_files(model)?;
    let image = Image::of_data(&files, &bundle::labels(model))?;
    let bundle = settle(registry, "bundle", tag_of("bundle")?, image).await?;
    if !options.allow_breaking && bundle.artifact.new {
        breaking::check_bundle(model, &files, published, progress).await?;
    }
    let pinned = format!("{path}/{package}-bundle@{}", bundle.artifact.digest);
    let catalog = Catalog::prepare(registry, model, path, &pinned, options.catalog_base.as_deref()).await?;
    planned.push(bundle);
    Ok((planned, Some(catalog)))
}

/// Finds out whether the image is new. Other content under its tag is refused.
async fn settle(registry: &Registry, kind: &'static str, tag: Reference, image: Image) -> Result<Versioned> {
    let (digest, new) = match registry.manifest(&tag).await? {
        None => (image.manifest.digest(), true),
        Some(published) if published.digest == image.manifest.digest() => (published.digest, false),
        Some(published) => {
            // A signature, or another version of the compressor, changes the digest and not the content.
            let layers = ManifestContent(&published.content).layers();
            let layer = layers.first().ok_or_else(|| refuse_change(&tag.to_string()))?;
            let ours = digest::gunzip(&image.blobs[1].bytes)?;
            let is_same = digest::gunzip(&registry.blob(&tag, layer).await?).is_ok_and(|theirs| theirs == ours);
            ensure!(is_same, refuse_change(&tag.to_string()));
            (published.digest, false)
        }
    };
    Ok(Versioned { artifact: Artifact { kind, reference: tag.to_string(), digest, new }, tag, image })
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

fn chart_image(chart: &PackedChart, options: &Options) -> Result<Image> {
    let mut layers = vec![Blob { media_type: CHART, bytes: chart.bytes.clone() }];
    if let Some(key) = &options.gpg_key {
        layers.push(Blob { media_type: PROVENANCE, bytes: signing::provenance(chart, key)? });
    }
    Ok(Image::new(Blob::json(CHART_CONFIG, &chart.metadata), &[], layers))
}

/// What the bundle's image holds.
fn bundle_files(model: &Model) -> Result<Files> {
    let mut files = bundle::render(model)?.folder("bundle");
    files.retain(|path| path != "Dockerfile");
    Ok(files)
}
