//! `import`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use semver::Version;
use serde_json::json;

use super::{Context, Exit, flags::ValueFlags, terminal::count};
use crate::{
    Files, base, import,
    import::{Identity, Imported},
    input::Input,
};

/// Write a spec from manifests, a chart or a bundle, and list what differs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage import install.yaml --out package\n  kubectl kustomize config/default | dunnage import - --out package\n  dunnage import ./chart --set metrics.enabled=true --out package\n  dunnage import ./chart --keep-chart --out package"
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
    identity: IdentityArguments,
    /// For a chart: fix its names to those of this release, in place of placeholders
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// For a chart: read it for this version of Kubernetes [default: 1.34, or the nearest that the chart allows]
    #[arg(long, value_name = "VERSION", value_parser = kubernetes_version, conflicts_with = "keep_chart")]
    kube_version: Option<Version>,
    /// For a chart: read it for a cluster that also serves these, such as monitoring.coreos.com/v1
    #[arg(long, value_name = "APIS", value_delimiter = ',', conflicts_with = "keep_chart")]
    api_versions: Vec<String>,
    /// For a chart: build on it, so that it stays yours and keeps all its values
    #[arg(long, conflicts_with = "release")]
    keep_chart: bool,
    #[command(flatten)]
    values: ValueFlags,
}

/// What the author says, where the input does not.
#[derive(Clone, clap::Args)]
struct IdentityArguments {
    /// The package's name [default: from the input]
    #[arg(long)]
    name: Option<String>,
    /// The package's version [default: from the input]
    #[arg(long = "package-version", value_name = "VERSION")]
    package_version: Option<String>,
}

impl From<IdentityArguments> for Identity {
    fn from(arguments: IdentityArguments) -> Self {
        let IdentityArguments { name, package_version } = arguments;
        Self { name, package_version }
    }
}

fn kubernetes_version(text: &str) -> Result<Version> {
    let bare = text.trim_start_matches('v');
    bare.parse().or_else(|_| format!("{bare}.0").parse()).ok().context("write it like 1.30 or 1.30.2")
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let identity = Identity::from(self.identity.clone());
        let input = Input::read(&self.path)?;
        if matches!(input, Input::Manifests(_) | Input::Bundle(_)) && self.has_chart_flags()? {
            let flags = "values, --release, --kube-version and --api-versions";
            context.terminal.warn(format!("{} is not a chart, so {flags} have no effect", self.path));
        }
        let imported = match input {
            Input::Spec(path) => bail!("{} is a spec already: name manifests, a chart or a bundle", path.display()),
            Input::Chart(reference) if self.keep_chart => {
                base::import(&reference, &self.out, &self.values.values()?, &identity).await?
            }
            _ if self.keep_chart => bail!("{} is not a chart: name one, or leave out --keep-chart", self.path),
            Input::Manifests(objects) => import::from_manifests(objects, &identity)?,
            Input::Bundle(bundle) => import::from_bundle(&bundle, &identity)?,
            Input::Chart(reference) => self.import_chart(&reference, &identity).await?,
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

    fn has_chart_flags(&self) -> Result<bool> {
        let chooses_cluster = self.kube_version.is_some() || !self.api_versions.is_empty();
        Ok(chooses_cluster || self.release.is_some() || !self.values.values()?.arguments().is_empty())
    }

    async fn import_chart(&self, reference: &str, identity: &Identity) -> Result<Imported> {
        let choices = base::Choices {
            values: &self.values.values()?,
            release: self.release.as_deref(),
            kubernetes: self.kube_version.as_ref(),
            apis: &self.api_versions,
        };
        base::convert(reference, choices, identity).await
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
