//! The catalog image. `latest` holds every version so far, and is the last tag to move.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use oci_client::Reference;
use serde_json::{Value, json};

use super::{
    Artifact,
    image::{Blob, INDEX, Image, LAYER},
    refuse_change,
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
    olm::{self, catalog},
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

/// What `latest` holds.
struct Earlier {
    entries: Vec<Value>,
    has_base: bool,
}

async fn read_earlier(registry: &Registry, latest: &Reference, published: &Manifest, path: &str) -> Result<Earlier> {
    let foreign = || {
        format!(
            "{latest} is not a catalog that dunnage published, and would be replaced: move it, or publish to another path"
        )
    };
    let manifests = platforms_of(registry, latest, published).await?;
    let layers = manifests.first().map_or(&[][..], |manifest| manifest["layers"].list());
    let layer = registry.blob(latest, layers.last().with_context(foreign)?).await?;
    let (layer, mut text) = (digest::gunzip(&layer).with_context(foreign)?, String::new());
    for mut entry in
        tar::Archive::new(layer.as_slice()).entries()?.flatten().filter(|entry| *entry.path_bytes() == *path.as_bytes())
    {
        entry.read_to_string(&mut text)?;
    }
    ensure!(!text.is_empty(), foreign());
    Ok(Earlier { entries: yaml::parse(&text, &latest.whole())?, has_base: layers.len() > 1 })
}

impl Earlier {
    /// Whether it holds this version already. What publishing would lose, or could not add, is refused.
    fn holds(&self, model: &Model, latest: &Reference, bundle: &str, wants_base: bool) -> Result<bool> {
        let (package, own) = (&model.spec.name, olm::csv_name(&model.spec.name, &model.spec.version));
        let find = |name: &str| catalog::find(&self.entries, "olm.bundle", package, name);
        let Some(entry) = find(&own) else {
            ensure!(
                wants_base || !self.has_base,
                "{latest} is built on an opm image, and would lose it: add --catalog-base"
            );
            let bundles = model.previous_catalog.iter().filter(|entry| entry["schema"] == "olm.bundle");
            let mut names = bundles.filter(|entry| entry["package"] == *package).map(|entry| entry["name"].text());
            if let Some(name) = names.find(|name| *name != own && find(name).is_none()) {
                bail!("olm.previousCatalog has {name}, and {latest} does not: publish that version first");
            }
            return Ok(false);
        };
        // One registry may have several names.
        let digest = |image| crate::data::image::Image::parse(image).digest;
        ensure!(digest(entry["image"].text()) == digest(bundle), refuse_change(&format!("{own} in {latest}")));
        let later = "a published version's catalog never changes, so";
        ensure!(self.has_base || !wants_base, "{later} --catalog-base must wait for the next `version`");
        let deprecated = catalog::find_deprecations(&self.entries, package).len();
        let wanted = catalog::deprecations(model, &self.entries).map_or(0, |all| all["entries"].list().len());
        ensure!(wanted == deprecated, "{later} a new entry of olm.deprecations must wait for the next `version`");
        Ok(true)
    }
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
            Some(published) => {
                let earlier = read_earlier(registry, &catalog.latest, published, &path).await?;
                if earlier.holds(model, &catalog.latest, bundle, base.is_some())? {
                    return Ok(catalog);
                }
                earlier.entries
            }
            None => model.previous_catalog.clone(),
        };
        let mut files = Files::default();
        files
            .add(path, yaml::write_stream(&catalog::build(model, &olm::manifests(model)?, Some(bundle), &earlier)?)?)?;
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
