//! The catalog image. `latest` holds every version so far, and is the last tag to move.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    Artifact,
    catalog_history::{Earlier, catalog_path, refuse_new_start},
    descriptor::{Descriptor, ManifestContent},
    image::{Blob, INDEX, Image, LAYER},
    reference::{Reference, reference},
    registry::Registry,
};
use crate::{
    files::Files,
    model::Model,
    object::{
        json::{Json, Labels, merge},
        yaml,
    },
    render::{bundle, bundle::catalog},
};

/// One platform's image, and the base's layers under it.
struct Platform {
    image: Image,
    platform: Value,
    base_layers: Vec<Value>,
}

impl Platform {
    /// `manifest` is that of one platform of `base`.
    async fn on_base(
        registry: &Registry,
        base: &Reference,
        manifest: ManifestContent<'_>,
        files: &Files,
        labels: &Labels,
    ) -> Result<Self> {
        let mut config: Value = serde_json::from_slice(&registry.blob(base, manifest.config()).await?)?;
        merge(&mut config, &json!({"config": {"Entrypoint": ["/bin/opm"], "Cmd": ["serve", "/configs"]}}));
        let as_oci = |layer: Descriptor| {
            let media_type = if layer.media_type().contains("docker") { LAYER } else { layer.media_type() };
            json!({"mediaType": media_type, "digest": layer.digest(), "size": layer.size()})
        };
        let base_layers: Vec<_> = manifest.layers().into_iter().map(Descriptor).map(as_oci).collect();
        let platform =
            json!({"architecture": config["architecture"], "os": config["os"], "variant": config["variant"]})
                .without_blanks();
        Ok(Self { image: Image::on(config, &base_layers, files, labels)?, platform, base_layers })
    }
}

pub struct Catalog {
    latest: Reference,
    versioned: Reference,
    base: Option<Reference>,
    /// Empty if the published catalog holds this version already.
    platforms: Vec<Platform>,
    earlier: Option<Earlier>,
}

impl Catalog {
    /// Changes nothing. `path` is `HOST/PATH`, and `bundle` is the bundle image's reference, by digest.
    pub async fn prepare(
        registry: &Registry,
        model: &Model,
        path: &str,
        bundle: &str,
        base: Option<&str>,
    ) -> Result<Self> {
        let repository = format!("{path}/{}-catalog", model.spec.name);
        let (latest, versioned) =
            (reference(&format!("{repository}:latest"))?, reference(&format!("{repository}:v{}", model.tag()))?);
        let earlier = match Earlier::read(registry, model, latest.clone()).await? {
            Some(earlier) => Some(earlier),
            None => Earlier::recover(registry, model, &repository).await?,
        };
        if earlier.is_none() && model.previous_catalog.is_empty() {
            refuse_new_start(registry, model, path).await?;
        }
        let mut catalog =
            Self { latest, versioned, base: base.map(reference).transpose()?, platforms: Vec::new(), earlier };
        let entries = match &catalog.earlier {
            Some(earlier) if earlier.holds(model, bundle, base.is_some())? => return Ok(catalog),
            Some(earlier) => &earlier.entries,
            None => &model.previous_catalog,
        };
        // The version's tag is replaced, which is right only for what an interrupted run left there.
        Earlier::read(registry, model, catalog.versioned.clone()).await?;
        let entries = catalog::build(model, &bundle::manifests(model)?, Some(bundle), entries)?;
        let mut files = Files::default();
        files.add(catalog_path(model), yaml::write_stream(&entries)?)?;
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
        for manifest in registry.platforms(base, &top).await? {
            let platform = Platform::on_base(registry, base, ManifestContent(&manifest), &files, &labels).await?;
            catalog.platforms.push(platform);
        }
        ensure!(!catalog.platforms.is_empty(), "the base image {base} has no platform: give another --catalog-base");
        Ok(catalog)
    }

    pub async fn publish(self, registry: &Registry, dry_run: bool, progress: &dyn Fn(&str)) -> Result<Artifact> {
        let top = self.top_manifest();
        let at_latest = self.earlier.as_ref().filter(|earlier| earlier.tag == self.latest);
        let at_latest = at_latest.map(|earlier| earlier.manifest.digest.clone());
        let new = at_latest != Some(top.digest());
        if new && !dry_run {
            progress(&format!("Pushing {}", self.latest));
            for platform in &self.platforms {
                self.push_platform(registry, platform).await?;
            }
            if !self.platforms.is_empty() {
                registry.push_manifest(&self.versioned, &top).await?;
            }
            ensure!(
                registry.manifest(&self.latest).await?.map(|now| now.digest) == at_latest,
                "something else published to {} meanwhile: run this again, so that both versions are in it",
                self.latest
            );
            registry.push_manifest(&self.latest, &top).await?;
        }
        Ok(Artifact { kind: "catalog", reference: self.latest.to_string(), digest: top.digest(), new })
    }

    /// What `latest` is to point at.
    fn top_manifest(&self) -> Blob {
        let entry = |one: &Platform| {
            let mut descriptor = one.image.manifest.descriptor();
            descriptor["platform"] = one.platform.clone();
            descriptor
        };
        match (self.platforms.as_slice(), &self.earlier) {
            ([], Some(earlier)) => earlier.manifest.blob.clone(),
            ([only], _) => only.image.manifest.clone(),
            (several, _) => {
                let manifests: Value = several.iter().map(entry).collect();
                Blob::json(INDEX, &json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}))
            }
        }
    }

    async fn push_platform(&self, registry: &Registry, platform: &Platform) -> Result<()> {
        if let Some(base) = &self.base {
            for layer in &platform.base_layers {
                if !registry.has_blob(&self.latest, Descriptor(layer).digest()).await? {
                    registry.push_blob(&self.latest, &registry.blob(base, layer).await?).await?;
                }
            }
        }
        registry.push(&self.latest.with_digest(&platform.image.manifest.digest()), &platform.image).await
    }
}
