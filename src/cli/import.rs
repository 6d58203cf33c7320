//! `import`.

use crate::installer::Values;
use crate::installer::Package;
use crate::installer::Location;
use crate::installer::helm::Helm;
use std::path::Path;
use std::path::PathBuf;

use anyhow::Result;
use anyhow::bail;
use serde_json::json;

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::terminal::count;
use crate::Files;
use crate::import;
use crate::import::Identity;
use crate::input::Input;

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
    /// Overwrite files that exist, but never the input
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
        self.spare_input(&imported.files)?;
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

    /// The spec does not hold all that the input did, so the input must outlive even `--force`.
    fn spare_input(&self, files: &Files) -> Result<()> {
        let Ok(input) = Path::new(&self.path).canonicalize() else { return Ok(()) };
        // An earlier import may have been written to a subfolder of a chart or a bundle.
        if input.is_dir() && self.out.join("dunnage.yaml").is_file() && self.out.canonicalize()?.starts_with(&input) {
            return Ok(());
        }
        for path in files.present_in(&self.out)? {
            let file = self.out.join(path);
            if file.canonicalize().is_ok_and(|file| file.starts_with(&input)) {
                bail!(
                    "{} is part of the input, so nothing was written: choose another folder with --out",
                    file.display()
                );
            }
        }
        Ok(())
    }
}
