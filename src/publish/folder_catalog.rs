//! The catalog of a folder's bundles, as `index.yaml` is that of its charts.

use anyhow::{Result, bail};

use super::{
    catalog_rules::{refuse_new_deprecations, refuse_unpublished_history},
    parse_version,
};
use crate::{
    model::Model,
    object::{
        catalog::{BUNDLE, Entry},
        yaml,
    },
    render::{bundle, bundle::catalog},
};

pub fn path(model: &Model) -> String {
    format!("catalog/{}/catalog.yaml", model.spec.name)
}

/// The catalog with this version added, or `None` if the file is to stay as it is. `present` is the file, and
/// `versions` are the names of the package's bundle folders.
pub fn with_version(
    model: &Model,
    present: Option<&[u8]>,
    versions: &[String],
    progress: &dyn Fn(&str),
) -> Result<Option<String>> {
    let (package, file) = (&model.spec.name, path(model));
    let earlier = match present {
        Some(bytes) => yaml::parse(&String::from_utf8_lossy(bytes), &file)?,
        None => model.previous_catalog.clone(),
    };
    if !earlier.iter().all(|entry| Entry(entry).schema().is_some()) {
        bail!("{file} is not a file-based catalog, and would be replaced: move it away");
    }
    let own = bundle::csv_name(package, &model.spec.version);
    if present.is_some() && catalog::find(&earlier, BUNDLE, package, &own).is_some() {
        refuse_new_deprecations(model, &earlier)?;
        return Ok(None);
    }
    refuse_unpublished_history(model, &earlier, &file)?;
    let mut others = versions.iter().filter_map(|name| parse_version(name)).map(|version| version.to_string());
    if earlier.is_empty() && others.any(|version| version != model.spec.version) {
        progress(&format!(
            "{file} is not written, since it would lack the folder's other versions. To start it, name their \
             catalog.yaml in olm.previousCatalog"
        ));
        return Ok(None);
    }
    let entries = catalog::build(model, &bundle::manifests(model)?, model.spec.olm.bundle_image.as_deref(), &earlier)?;
    yaml::write_stream(&entries).map(Some)
}
