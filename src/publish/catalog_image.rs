//! The catalog image. `latest` holds every version so far, and is the last tag to move.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use oci_client::Reference;
use serde_json::{Value, json};

use super::{
    Artifact,
    image::{Blob, INDEX, Image, LAYER},
    registry::{Manifest, Registry, reference},
};
use crate::{
    data::{
        digest,
        json::{Json, Labels, merge},
        yaml,
    },
    files::Files,
    model::Model,
};

/// One platform's image, and the base's layers under it.
struct Platform {
    image: Image,
    platform: Value,
    base_layers: Vec<Value>,
}

pub struct Catalog {
    latest: Reference,
    versioned: Reference,
    base: Option<Reference>,
    /// Empty if the published catalog holds this version already.
    platforms: Vec<Platform>,
    published: Option<Manifest>,
}

/// The manifests of an image's platforms, without the attestations that builders add.
async fn platforms_of(registry: &Registry, image: &Reference, top: &Manifest) -> Result<Vec<Value>> {
    let mut manifests = Vec::from_iter(top.content["layers"].is_array().then(|| top.content.clone()));
    for entry in top.content["manifests"].list().iter().filter(|entry| entry["platform"]["os"] != "unknown") {
        let manifest = registry.manifest(&image.clone_with_digest(entry["digest"].text().into())).await?;
        manifests.push(manifest.with_context(|| format!("{image} lacks one of its platforms"))?.content);
    }
    Ok(manifests)
}

async fn read_entries(registry: &Registry, latest: &Reference, published: &Manifest, path: &str) -> Result<Vec<Value>> {
    let foreign = || {
        format!(
            "{latest} is not a catalog that dunnage published, and would be replaced: move it, or publish to another path"
        )
    };
    let manifests = platforms_of(registry, latest, published).await?;
    let layer = registry
        .blob(latest, manifests.first().and_then(|manifest| manifest["layers"].list().last()).with_context(foreign)?)
        .await?;
    let (layer, mut text) = (digest::gunzip(&layer).with_context(foreign)?, String::new());
    for mut entry in
        tar::Archive::new(layer.as_slice()).entries()?.flatten().filter(|entry| *entry.path_bytes() == *path.as_bytes())
    {
        entry.read_to_string(&mut text)?;
    }
    ensure!(!text.is_empty(), foreign());
    yaml::parse(&text, &latest.whole())
}

impl Catalog {
    /// Changes nothing. `bundle` is the bundle image's reference, by digest.
    pub async fn prepare(
        registry: &Registry,
        model: &Model,
        repository: &str,
        bundle: &str,
        base: Option<&str>,
    ) -> Result<Self> {
        let (latest, versioned) =
            (reference(&format!("{repository}:latest"))?, reference(&format!("{repository}:v{}", model.tag()))?);
        let mut catalog = Self {
            published: registry.manifest(&latest).await?,
            latest,
            versioned,
            base: base.map(reference).transpose()?,
            platforms: Vec::new(),
        };
        let path = format!("configs/{}/catalog.yaml", model.spec.name);
        let earlier = match &catalog.published {
            Some(published) => read_entries(registry, &catalog.latest, published, &path).await?,
            None => model.previous_catalog.clone(),
        };
        if catalog.published.is_some() && earlier.iter().any(|entry| entry["image"] == bundle) {
            return Ok(catalog);
        }
        let mut files = Files::default();
        files.add(
            path,
            yaml::write_stream(&crate::olm::catalog::build(
                model,
                &crate::olm::manifests(model)?,
                Some(bundle),
                &earlier,
            )?)?,
        )?;
        let labels = Labels::from([("operators.operatorframework.io.index.configs.v1".into(), "/configs".into())]);
        let Some(base) = &catalog.base else {
            catalog.platforms.push(Platform {
                image: Image::of_data(&files, &labels)?,
                platform: Value::Null,
                base_layers: Vec::new(),
            });
            return Ok(catalog);
        };
        let top = registry.manifest(base).await?.with_context(|| format!("the base image {base} does not exist"))?;
        for manifest in platforms_of(registry, base, &top).await? {
            let mut config: Value = serde_json::from_slice(&registry.blob(base, &manifest["config"]).await?)?;
            merge(&mut config, &json!({"config": {"Entrypoint": ["/bin/opm"], "Cmd": ["serve", "/configs"]}}));
            let as_oci = |layer: &Value| {
                json!({
                    "mediaType": if layer["mediaType"].text().contains("docker") { LAYER } else { layer["mediaType"].text() },
                    "digest": layer["digest"],
                    "size": layer["size"],
                })
            };
            let base_layers: Vec<_> = manifest["layers"].list().iter().map(as_oci).collect();
            let platform =
                json!({"architecture": config["architecture"], "os": config["os"], "variant": config["variant"]})
                    .without_blanks();
            catalog.platforms.push(Platform {
                image: Image::on(config, &base_layers, &files, &labels)?,
                platform,
                base_layers,
            });
        }
        Ok(catalog)
    }

    pub async fn publish(self, registry: &Registry, dry_run: bool, progress: &dyn Fn(&str)) -> Result<Artifact> {
        let entry = |one: &Platform| {
            let mut descriptor = one.image.manifest.descriptor();
            descriptor["platform"] = one.platform.clone();
            descriptor
        };
        let top = match self.platforms.as_slice() {
            [] => {
                return Ok(Artifact {
                    kind: "catalog",
                    reference: self.latest.whole(),
                    digest: self.published.map(|published| published.digest).unwrap_or_default(),
                    new: false,
                });
            }
            [only] => only.image.manifest.clone(),
            several => Blob::json(
                INDEX,
                &json!({
                    "schemaVersion": 2,
                    "mediaType": INDEX,
                    "manifests": several.iter().map(entry).collect::<Value>(),
                }),
            ),
        };
        if !dry_run {
            progress(&format!("Pushing {}", self.latest));
            for Platform { image, base_layers, .. } in &self.platforms {
                for (base, layer) in
                    self.base.iter().flat_map(|base| base_layers.iter().map(move |layer| (base, layer)))
                {
                    if !registry.has_blob(&self.latest, layer["digest"].text()).await? {
                        registry.push_blob(&self.latest, &registry.blob(base, layer).await?).await?;
                    }
                }
                registry.push(&self.latest.clone_with_digest(image.manifest.digest()), image).await?;
            }
            registry.push_manifest(&self.versioned, &top).await?;
            let is_unmoved =
                registry.manifest(&self.latest).await?.map(|now| now.digest) == self.published.map(|then| then.digest);
            ensure!(
                is_unmoved,
                "something else published to {} meanwhile: run this again, so that both versions are in it",
                self.latest
            );
            registry.push_manifest(&self.latest, &top).await?;
        }
        Ok(Artifact { kind: "catalog", reference: self.latest.whole(), digest: top.digest(), new: true })
    }
}
