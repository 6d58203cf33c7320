//! What a published catalog demands of a spec, in a registry or in a folder.

use std::fmt::Display;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::{
    model::Model,
    object::catalog::{BUNDLE, Entry},
    render::{bundle, bundle::catalog},
};

pub const NEVER_CHANGES: &str = "a published version's catalog never changes";

/// `olm.previousCatalog` only starts a catalog, so a version that it gains later would be dropped unnoticed.
pub fn refuse_unpublished_history(model: &Model, published: &[Value], place: impl Display) -> Result<()> {
    let (package, own) = (&model.spec.name, bundle::csv_name(&model.spec.name, &model.spec.version));
    for entry in model.previous_catalog.iter().map(Entry).filter(|entry| entry.is(BUNDLE, package)) {
        let name = entry.name();
        if name != own && catalog::find(published, BUNDLE, package, name).is_none() {
            bail!("olm.previousCatalog has {name}, and {place} does not: publish that version first");
        }
    }
    Ok(())
}

/// For a catalog that holds this version already. A message may differ, since a later version can have reworded it.
pub fn refuse_new_deprecations(model: &Model, published: &[Value]) -> Result<()> {
    let present = catalog::find_deprecations(published, &model.spec.name).len();
    let wanted = catalog::deprecations(model, published).map_or(0, |all| Entry(&all).deprecations().len());
    ensure!(wanted == present, "{NEVER_CHANGES}, so a new entry of olm.deprecations must wait for the next `version`");
    Ok(())
}
