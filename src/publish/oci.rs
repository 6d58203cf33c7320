//! The chart, the bundle image and the catalog image, in a registry.

use anyhow::{Context, Result, ensure};
use oci_client::Reference;
use serde_json::Value;

use super::{
    Artifact, Options,
    archive::PackedChart,
    catalog_image::Catalog,
    image::{Blob, Image},
    refuse_change,
    registry::{Registry, reference},
    signing,
};
use crate::{
    Target,
    data::{digest, json::Json},
    files::Files,
    model::{Model, resources::CONTAINER_LISTS},
};

const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

pub async fn pin_images(model: &mut Model, registry: &Registry) -> Result<()> {
    let pin = async |image: &mut String| {
        if !image.contains('@') {
            let manifest = registry
                .manifest(&reference(image)?)
                .await?
                .with_context(|| format!("the image {image} does not exist: push it first"))?;
            *image = format!("{image}@{}", manifest.digest);
        }
        anyhow::Ok(())
    };
    for pod in model
        .workloads
        .iter_mut()
        .map(|workload| &mut workload.spec.pod)
        .chain(model.hooks.iter_mut().map(|hook| &mut hook.pod))
    {
        for list in CONTAINER_LISTS {
            for container in pod.list_mut(list) {
                if let Value::String(image) = &mut container["image"] {
                    pin(image).await?;
                }
            }
        }
    }
    for image in model.spec.olm.related_images.values_mut() {
        pin(image).await?;
    }
    Ok(())
}

/// Whether the image is new under a tag that never moves. Other content there is refused.
async fn settle(registry: &Registry, kind: &'static str, tag: &Reference, image: &Image) -> Result<Artifact> {
    let (digest, new) = match registry.manifest(tag).await? {
        None => (image.manifest.digest(), true),
        Some(published) if published.digest == image.manifest.digest() => (published.digest, false),
        Some(published) => {
            // A signature, or another version of the compressor, changes the digest and not the content.
            let content =
                digest::gunzip(&registry.blob(tag, &published.content["layers"][0]).await.unwrap_or_default()).ok();
            ensure!(content == digest::gunzip(&image.blobs[1].bytes).ok(), refuse_change(&tag.whole()));
            (published.digest, false)
        }
    };
    Ok(Artifact { kind, reference: tag.whole(), digest, new })
}

pub async fn publish(model: &Model, path: &str, options: &Options, progress: &dyn Fn(&str)) -> Result<Vec<Artifact>> {
    let host = path.split('/').next().unwrap_or_default();
    ensure!(
        host.contains(['.', ':']) || host == "localhost",
        "`{host}` is not a registry's host: write oci://HOST/PATH"
    );
    let (registry, name, version) = (Registry::new(Some(path), options)?, &model.spec.name, model.tag());
    let mut planned = Vec::new();
    for chart in PackedChart::all(model)? {
        let signature = options.gpg_key.as_ref().map(|key| signing::provenance(&chart, key)).transpose()?;
        let layers = [Some((CHART, chart.bytes.clone())), signature.map(|signature| (PROVENANCE, signature))];
        let image = Image::new(
            Blob::json(CHART_CONFIG, &chart.metadata),
            &[],
            layers.into_iter().flatten().map(|(media_type, bytes)| Blob { media_type, bytes }).collect(),
        );
        let tag = reference(&format!("{path}/{}:{version}", chart.name()))?;
        planned.push((settle(&registry, "chart", &tag, &image).await?, tag, image));
    }
    let mut catalog = None;
    if model.spec.has_target(Target::Olm) {
        let mut files = Files::default();
        crate::olm::render(model)?
            .folder("bundle")
            .iter()
            .filter(|(path, _)| *path != "Dockerfile")
            .try_for_each(|(path, content)| files.add(path, content))?;
        let (tag, image) = (
            reference(&format!("{path}/{name}-bundle:v{version}"))?,
            Image::of_data(&files, &crate::olm::labels(model))?,
        );
        let bundle = settle(&registry, "bundle", &tag, &image).await?;
        let pinned = format!("{path}/{name}-bundle@{}", bundle.digest);
        catalog = Some(
            Catalog::prepare(
                &registry,
                model,
                &format!("{path}/{name}-catalog"),
                &pinned,
                options.catalog_base.as_deref(),
            )
            .await?,
        );
        planned.push((bundle, tag, image));
    }
    for (_, tag, image) in planned.iter().filter(|(artifact, ..)| artifact.new && !options.dry_run) {
        progress(&format!("Pushing {tag}"));
        registry.push(tag, image).await?;
    }
    let mut artifacts: Vec<_> = planned.into_iter().map(|(artifact, ..)| artifact).collect();
    if let Some(catalog) = catalog {
        artifacts.push(catalog.publish(&registry, options.dry_run, progress).await?);
    }
    for (key, artifact) in options
        .cosign_key
        .iter()
        .filter(|_| !options.dry_run)
        .flat_map(|key| artifacts.iter().map(move |artifact| (key, artifact)))
    {
        progress(&format!("Signing {}", artifact.reference));
        signing::cosign(
            &reference(&artifact.reference)?.clone_with_digest(artifact.digest.clone()).whole(),
            key,
            options,
        )?;
    }
    Ok(artifacts)
}
