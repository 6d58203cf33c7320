//! `install`, `upgrade` and `diff`.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, SpecFile},
    terminal::{count, paint_diff},
};
use crate::lifecycle::{
    ReleaseId, Session, Via,
    change::{Changed, Options, Preview},
    helm,
    helm::{
        Helm, Values,
        chart::{Location, Package},
    },
    list, olm,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    release: Release,
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    location: Location,
    /// What installs it [default: helm, or what installed it]
    #[arg(long, value_name = "INSTALLER")]
    via: Option<Via>,
    #[command(flatten)]
    values: Values,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    catalog: olm::deploy::Catalog,
    #[command(flatten)]
    connection: Connection,
}

/// Install a release, after asking the cluster whether it would accept it. It never prompts
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage install widgets -n widgets --create-namespace\n  dunnage install widgets -n ops --set 'watch.namespaces={a,b}'\n  dunnage install widgets -n ops --chart oci://registry.example.com/widget-operator"
)]
pub struct Install {
    #[command(flatten)]
    arguments: Arguments,
}

/// Show what would change, ask, and upgrade. A failed upgrade is rolled back
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage upgrade widgets -n widgets\n  dunnage upgrade widgets -n widgets --install --yes"
)]
pub struct Upgrade {
    /// Install the release if it is missing
    #[arg(long)]
    install: bool,
    /// Forget the values of earlier revisions
    #[arg(long)]
    reset_values: bool,
    #[command(flatten)]
    arguments: Arguments,
}

/// Show how an install or upgrade would change the cluster
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage diff widgets -n widgets --set replicas=2")]
pub struct Diff {
    /// Forget the values of earlier revisions
    #[arg(long)]
    reset_values: bool,
    #[command(flatten)]
    arguments: Arguments,
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Install,
    Upgrade,
    Either,
    Diff,
}

pub async fn package(spec: &SpecFile, location: &Location, helm: &Helm, context: &Context) -> Result<Package> {
    match &location.chart {
        Some(_) if spec.file.is_some() => bail!("-f and --chart each name a package: give one"),
        Some(reference) => Package::fetch(helm, reference, location).await,
        None => Package::of_model(&spec.model(context)?),
    }
}

fn diff_text(preview: &Preview) -> String {
    let diffs: String = preview.differences.iter().map(|difference| paint_diff(&difference.diff)).collect();
    let tally = |change: &str| {
        format!(
            "{} {change}",
            count(preview.differences.iter().filter(|difference| difference.change == change).count(), "object")
        )
    };
    if diffs.is_empty() {
        "No object changes.\n".into()
    } else {
        format!("{diffs}{}.\n", ["added", "changed", "removed"].map(tally).join(", "))
    }
}

/// Shows a preview, and says whether to go on.
pub fn review(
    context: &Context,
    connection: &Connection,
    preview: &Preview,
    only_show: bool,
    question: Option<String>,
) -> Result<bool> {
    let (terminal, findings) = (&context.terminal, &preview.findings);
    findings.warnings.iter().for_each(|warning| terminal.warn(warning));
    if only_show || connection.dry_run {
        let document = json!({
            "dryRun": true,
            "differences": preview.differences,
            "errors": findings.errors,
            "warnings": findings.warnings,
        });
        terminal.result(&document, || diff_text(preview))?;
        return findings.refuse().map(|()| false);
    }
    findings.refuse()?;
    if let Some(question) = question {
        terminal.show(&diff_text(preview));
        terminal.confirm(&question, connection.yes)?;
    }
    Ok(true)
}

impl Arguments {
    async fn review(
        &self,
        context: &Context,
        session: &Session,
        verb: Verb,
        exists: bool,
        preview: &Preview,
    ) -> Result<bool> {
        let release = self.release.id(session);
        ensure!(verb != Verb::Install || !exists, "the release {release} exists: use `dunnage upgrade`");
        match verb {
            Verb::Upgrade if !exists => {
                bail!("{}. To install it, add --install", list::absence(session, &release).await)
            }
            Verb::Diff if !exists => {
                context.terminal.warn(list::absence(session, &release).await + ", so this shows an install")
            }
            _ => {}
        }
        review(
            context,
            &self.connection,
            preview,
            verb == Verb::Diff,
            exists.then(|| format!("Upgrade {release} on {}?", session.cluster.description())),
        )
    }

    async fn via(&self, session: &Session, release: &ReleaseId) -> Via {
        match self.via {
            Some(via) => via,
            None if olm::deploy::is_installed(session, release).await => Via::Olm,
            None => Via::Helm,
        }
    }

    async fn run(self, context: &Context, verb: Verb, reset_values: bool) -> Result<Exit> {
        let (session, helm) = futures::join!(self.connection.open(context), Helm::find());
        let session = session?;
        let (release, values, options) = (self.release.id(&session), self.values.clone(), self.options.clone());
        let (changed, existed) = match self.via(&session, &release).await {
            Via::Helm => {
                ensure!(
                    self.catalog == Default::default(),
                    "Helm reads no catalog: add --via olm, or remove the catalog's flags"
                );
                let helm = helm?;
                let package = package(&self.spec, &self.location, &helm, context).await?;
                let request = helm::deploy::Request { release, package: &package, values, options, reset_values };
                let deployment = helm::deploy::Deployment::prepare(&session, &helm, request).await?;
                let exists = deployment.is_upgrade();
                if !self.review(context, &session, verb, exists, &deployment.preview).await? {
                    return Ok(Exit::Success);
                }
                (deployment.run().await?, exists)
            }
            via => {
                ensure!(self.location.chart.is_none(), "OLM installs no chart: give a spec with -f");
                let model = self.spec.model(context)?;
                let request = olm::deploy::Request {
                    release,
                    model: &model,
                    via,
                    values,
                    options,
                    catalog: self.catalog.clone(),
                };
                let deployment = olm::deploy::Deployment::prepare(&session, request).await?;
                let exists = deployment.is_upgrade();
                if !self.review(context, &session, verb, exists, &deployment.preview).await? {
                    return Ok(Exit::Success);
                }
                (deployment.run().await?, exists)
            }
        };
        let Changed { release, namespace, package, version, .. } = &changed;
        context.terminal.result(&changed, || {
            format!("{} {namespace}/{release}: {package} {version}.\n", if existed { "Upgraded" } else { "Installed" })
        })?;
        Ok(Exit::Success)
    }
}

impl Install {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        self.arguments.run(context, Verb::Install, false).await
    }
}

impl Upgrade {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        self.arguments.run(context, if self.install { Verb::Either } else { Verb::Upgrade }, self.reset_values).await
    }
}

impl Diff {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        self.arguments.run(context, Verb::Diff, self.reset_values).await
    }
}
