//! `publish`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit, arguments::SpecFile, interruption, progress, terminal::table};
use crate::{
    cluster::Progress,
    publish,
    publish::{Artifact, Options},
};

/// Publish to an OCI registry or to a folder. A published version never changes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage publish --to oci://registry.example.com/team\n  dunnage publish --to gh-pages --url https://team.example.com/charts"
)]
pub struct Publish {
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    options: PublishArguments,
}

#[derive(clap::Args)]
struct PublishArguments {
    /// oci://HOST/PATH, or a folder
    #[arg(long, value_name = "DESTINATION")]
    to: String,
    /// Show what would be published, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Publish even if a CRD breaks the users of the next lower published version
    #[arg(long)]
    allow_breaking: bool,
    /// For a folder: the URL that serves it [default: relative links]
    #[arg(long)]
    url: Option<String>,
    /// Reach the destination's registry without TLS
    #[arg(long)]
    plain_http: bool,
    /// Also trust this certificate authority
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// Build the catalog on this opm image, for each of its platforms [default: data only]
    #[arg(long, value_name = "IMAGE")]
    catalog_base: Option<String>,
    /// Pin the workloads' and the related images to their digests
    #[arg(long)]
    pin_images: bool,
    /// Sign what is pushed with cosign and this key
    #[arg(long, value_name = "KEY")]
    cosign_key: Option<String>,
    /// A further argument for `cosign sign`, such as --tlog-upload=true for the public transparency log
    #[arg(long, value_name = "ARGUMENT", requires = "cosign_key", allow_hyphen_values = true)]
    cosign_arg: Vec<String>,
    /// Write Helm's provenance file, signed by gpg with this key
    #[arg(long, value_name = "KEY")]
    gpg_key: Option<String>,
}

impl From<PublishArguments> for Options {
    fn from(arguments: PublishArguments) -> Self {
        let PublishArguments {
            to,
            dry_run,
            allow_breaking,
            url,
            plain_http,
            ca_file,
            catalog_base,
            pin_images,
            cosign_key,
            cosign_arg,
            gpg_key,
        } = arguments;
        Self {
            to,
            dry_run,
            allow_breaking,
            url,
            plain_http,
            ca_file,
            catalog_base,
            pin_images,
            cosign_key,
            cosign_arg,
            gpg_key,
        }
    }
}

impl Publish {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let options = Options::from(self.options);
        interruption::advise(match options.dry_run {
            true => interruption::UNCHANGED,
            false => "What was published so far stays. To publish the rest, run the same command again.",
        });
        let tell = progress::listener(context.terminal.has_bar());
        let artifacts =
            publish::publish(self.spec.model(context)?, &options, &|line| tell(Progress::Step, line)).await?;
        let state = |artifact: &Artifact| match (artifact.new, options.dry_run) {
            (false, _) => "unchanged",
            (true, false) => "published",
            (true, true) => "would publish",
        };
        let row = |artifact: &Artifact| {
            [state(artifact), artifact.kind, &artifact.reference, &artifact.digest].map(str::to_owned).to_vec()
        };
        context.terminal.result(&json!({"dryRun": options.dry_run, "artifacts": artifacts}), || {
            table(&artifacts.iter().map(row).collect::<Vec<_>>())
        })?;
        Ok(Exit::Success)
    }
}
