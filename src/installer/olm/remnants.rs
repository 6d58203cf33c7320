//! What dunnage creates for OLM before the release itself, and an install that ends early leaves behind.

use anyhow::Result;

use crate::{
    cluster::Cluster,
    object::meta::Meta,
    ownership::{Inventory, Source},
};

/// Adds those of this kind. Says whether there are any.
pub async fn add(cluster: &Cluster, inventory: &mut Inventory, group: &str, kind: &str) -> Result<bool> {
    let listed = cluster.list_as(group, kind, Some(inventory.home()), None, |object| Meta::of(&object)).await;
    let mut objects = match listed {
        // Whoever may not list them did not create one.
        Err(error) if error.is_forbidden() => return Ok(false),
        listed => listed?,
    };
    objects.retain(|object| object.is_created_for(&inventory.release));
    objects.iter().for_each(|object| inventory.ship(object.id.clone(), Source::Installer, false));
    Ok(!objects.is_empty())
}
