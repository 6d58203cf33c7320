//! `publish`.

use anyhow::Result;
use serde_json::json;

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::arguments::SpecFile;
use crate::cli::terminal::table;
use crate::publish;
use crate::publish::Artifact;
use crate::publish::Options;

/// Publish to an OCI registry or to a folder. A published version never changes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage publish --to oci://registry.example.com/team\n  dunnage publish --to gh-pages --url https://team.example.com/charts"
)]
pub struct Publish {
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    options: Options,
}

impl Publish {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let artifacts =
            publish::publish(self.spec.model(context)?, &self.options, &context.terminal.progress()).await?;
        let state = |artifact: &Artifact| match (artifact.new, self.options.dry_run) {
            (false, _) => "unchanged",
            (true, false) => "published",
            (true, true) => "would publish",
        };
        let row = |artifact: &Artifact| {
            [state(artifact), artifact.kind, &artifact.reference, &artifact.digest].map(str::to_owned).to_vec()
        };
        context.terminal.result(&json!({"dryRun": self.options.dry_run, "artifacts": artifacts}), || {
            table(&artifacts.iter().map(row).collect::<Vec<_>>())
        })?;
        Ok(Exit::Success)
    }
}
