//! `import`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Context, Exit, terminal::count};
use crate::{
    import::{self, Identity},
    input::Input,
    lifecycle::helm::{
        Helm, Values,
        chart::{Location, Package},
    },
};

/// Write a spec from manifests, a chart or a bundle, and list what differs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage import install.yaml --out package\n  kubectl kustomize config/default | dunnage import - --out package\n  dunnage import ./chart --set metrics.enabled=true --out package"
)]
pub struct Import {
    /// A file or folder of manifests, - for stdin, a chart or a bundle
    path: String,
    /// The folder for dunnage.yaml and the files beside it
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    identity: Identity,
    /// For a chart: fix its names to those of this release, in place of placeholders
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    #[command(flatten)]
    values: Values,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let imported = match Input::read(&self.path)? {
            Input::Spec(path) => bail!("{} is a spec already: name manifests, a chart or a bundle", path.display()),
            Input::Manifests(objects) => import::from_manifests(objects, &self.identity)?,
            Input::Bundle(bundle) => import::from_bundle(&bundle, &self.identity)?,
            Input::Chart(reference) => {
                let helm = Helm::find().await?;
                let package = Package::fetch(&helm, &reference, &Location::default()).await?;
                import::chart::import(&helm, &package.main, &self.values, self.release.as_deref(), &self.identity)
                    .await?
            }
        };
        imported.files.write_new(&self.out, self.force)?;
        let paths: Vec<_> = imported.files.iter().map(|(path, _)| path).collect();
        context.terminal.result(&json!({"files": paths, "notes": imported.notes}), || {
            format!(
                "Wrote dunnage.yaml and {} to {}. IMPORT.md has these notes in full.\n{}",
                count(paths.len() - 1, "more file"),
                self.out.display(),
                import::notes_text(&imported.notes, 3)
            )
        })?;
        Ok(Exit::Success)
    }
}
