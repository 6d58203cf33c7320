//! Publishing with no Docker daemon and no Helm. A published version never changes, and whatever points at
//! something is written after it, so an interrupted run leaves nothing dangling.

mod archive;
mod breaking;
mod catalog_history;
mod catalog_image;
mod catalog_rules;
mod credentials;
mod descriptor;
mod destination;
mod earlier;
mod folder;
mod folder_catalog;
mod folder_graph;
mod image;
mod index;
mod locked_folder;
mod oci;
mod pin;
mod reference;
mod registry;
mod reply;
mod repositories;
mod shipped_crds;
mod signing;
mod transport;
mod yaml_edit;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use self::destination::Destination;
pub use self::{earlier::fetch_predecessor, pin::pinned};
use crate::{files::Files, input::collection::parse_version, model::Model};

#[derive(Clone, Debug)]
pub struct Options {
    /// oci://HOST/PATH, or a folder.
    pub to: String,
    /// Show what would be published, and change nothing.
    pub dry_run: bool,
    /// Publish even if a CRD breaks the users of the next lower published version.
    pub allow_breaking: bool,
    /// For a folder: the URL that serves it. By default, relative links.
    pub url: Option<String>,
    /// Reach the destination's registry without TLS.
    pub plain_http: bool,
    /// Also trust this certificate authority.
    pub ca_file: Option<PathBuf>,
    /// Build the catalog on this opm image, for each of its platforms. By default, data only.
    pub catalog_base: Option<String>,
    /// Pin the workloads' and the related images to their digests.
    pub pin_images: bool,
    /// Sign what is pushed with cosign and this key.
    pub cosign_key: Option<String>,
    /// A further argument for `cosign sign`.
    pub cosign_arg: Vec<String>,
    /// Write Helm's provenance file, signed by gpg with this key.
    pub gpg_key: Option<String>,
}

/// How a registry is reached.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub plain_http: bool,
    pub ca_file: Option<&'a Path>,
}

impl Options {
    fn access(&self) -> Access<'_> {
        Access { plain_http: self.plain_http, ca_file: self.ca_file.as_deref() }
    }
}

#[derive(Serialize)]
pub struct Artifact {
    /// `chart`, `manifests`, `bundle` or `catalog`.
    pub kind: &'static str,
    pub reference: String,
    pub digest: String,
    /// False if the same was there already.
    pub new: bool,
}

pub async fn publish(mut model: Model, options: &Options, progress: &dyn Fn(&str)) -> Result<Vec<Artifact>> {
    let destination = Destination::of(options)?;
    crate::check::secrets::refuse_unless_allowed(&model)?;
    if options.pin_images {
        if model.spec.chart.base.is_some() && model.spec.has_target(crate::Target::Helm) {
            progress("The chart's images stay as its own values.yaml has them: only the other packages are pinned");
        }
        pin::pin_images(&mut model, &registry::Registry::new(destination, options.access())?).await?;
    }
    match destination {
        Destination::Registry(path) => oci::publish(&model, path, options, progress).await,
        Destination::Folder(folder) => folder::publish(model, folder, options, progress).await,
    }
}

/// The plain manifests, without the folder that `generate` puts them in.
fn manifests_of(model: &Model) -> Result<Files> {
    Ok(crate::render::manifests::render(model)?.folder("manifests"))
}

/// Sorted. A folder that does not exist has none.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
    };
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    let mut names: Vec<_> = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    Ok(names)
}

fn refuse_change(what: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{what} is published with other content, and a published version never changes: raise `version`. Nothing was published"
    )
}
