//! The digest that a tag has now.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Access, destination::Destination, reference::reference, registry::Registry};
use crate::model::Model;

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

/// `HOST/PATH@DIGEST`, without the tag, which OLM v1 refuses beside a digest.
pub async fn pinned(image: &str) -> Result<String> {
    let tag = reference(image)?;
    if tag.digest().is_some() {
        return Ok(image.to_owned());
    }
    // As for Docker, a registry on this machine needs no TLS. kind's is one.
    let plain_http = matches!(tag.host().split(':').next(), Some("localhost" | "127.0.0.1"));
    let registry = Registry::new(Destination::Registry(image), Access { plain_http, ca_file: None })?;
    let manifest = registry.manifest(&tag).await?.with_context(|| format!("{} does not have it", tag.host()))?;
    Ok(tag.with_digest(&manifest.digest).to_string())
}
