//! `install`, `upgrade` and `diff`.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, SpecFile},
    diff_text,
    flags::{CatalogFlags, ChangeFlags, ChartFlags, ValueFlags},
    interruption,
};
use crate::{
    change::Preview,
    cluster::Session,
    installer::{Catalog, Location, Package, Request},
    model::Model,
    ops::{
        deploy::{Change, Changed},
        list,
    },
    publish,
    stored::Via,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    release: Release,
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    chart: ChartFlags,
    /// What installs it [default: helm, or what installed it]
    #[arg(long, value_name = "INSTALLER")]
    via: Option<Via>,
    #[command(flatten)]
    values: ValueFlags,
    #[command(flatten)]
    options: ChangeFlags,
    #[command(flatten)]
    catalog: CatalogFlags,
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

/// Show what would change, ask, and upgrade. With no spec or chart, it keeps the installed one. A failure is
/// rolled back
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage upgrade widgets -n widgets --set replicas=2\n  dunnage upgrade widgets -n widgets --install --yes"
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
    /// Exit with 3 if an object would change
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    arguments: Arguments,
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Install,
    Upgrade,
    Either,
    Diff { exit_code: bool },
}

/// The package that `-f` or `--chart` names.
pub enum Named {
    Spec(Box<Model>),
    Chart(Location),
}

impl Named {
    pub fn read(spec: &SpecFile, chart: &ChartFlags, context: &Context) -> Result<Self> {
        match chart.location() {
            Some(_) if spec.file.is_some() => bail!("-f and --chart each name a package: give one"),
            Some(location) => Ok(Self::Chart(location)),
            None => Ok(Self::Spec(Box::new(spec.model(context)?))),
        }
    }

    pub fn package(&self) -> Package<'_> {
        match self {
            Self::Spec(model) => Package::Spec(model),
            Self::Chart(location) => Package::Chart(location),
        }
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
            "carriedValues": preview.carried_values,
            "errors": findings.errors,
            "warnings": findings.warnings,
        });
        terminal.result(&document, || diff_text::preview(preview))?;
        return findings.refuse().map(|()| false);
    }
    findings.refuse()?;
    if let Some(question) = question {
        terminal.show(&diff_text::preview(preview));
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
            Verb::Diff { .. } if !exists => {
                context.terminal.warn(list::absence(session, &release).await + ", so this shows an install")
            }
            _ => {}
        }
        review(
            context,
            &self.connection,
            preview,
            matches!(verb, Verb::Diff { .. }),
            exists.then(|| format!("Upgrade {release} on {}?", session.cluster.description())),
        )
    }

    /// OLM does not look again at a tag that it has read, so it would never see a new version under it.
    async fn pinned_catalog(&self, context: &Context) -> Catalog {
        let mut catalog = self.catalog.catalog();
        if let Some(image) = &mut catalog.image {
            match publish::pinned(image).await {
                Ok(pinned) => *image = pinned,
                Err(_) => context.terminal.warn(format!(
                    "the digest of {image} cannot be read from here, so OLM gets whatever that tag holds when it pulls. \
                     To be sure, give --catalog the digest that `dunnage publish` printed"
                )),
            }
        }
        catalog
    }

    async fn run(self, context: &Context, verb: Verb, reset_values: bool) -> Result<Exit> {
        let session = self.connection.open(context).await?;
        let names_package = verb == Verb::Install || self.chart.location().is_some() || self.spec.is_there(context);
        let named = names_package.then(|| Named::read(&self.spec, &self.chart, context)).transpose()?;
        let request = Request {
            release: self.release.id(&session),
            package: named.as_ref().map(Named::package),
            values: self.values.values()?,
            options: self.options.options(),
            catalog: self.pinned_catalog(context).await,
            reset_values,
        };
        let change = Change::prepare(&session, self.via, request).await?;
        let existed = change.deployment.is_upgrade();
        if !self.review(context, &session, verb, existed, change.deployment.preview()).await? {
            let differs = verb == Verb::Diff { exit_code: true } && !change.deployment.preview().differences.is_empty();
            return Ok(if differs { Exit::DIFFERS } else { Exit::Success });
        }
        interruption::advise(interruption::half_changed(&self.connection.naming(&self.release.id(&session))));
        let changed = change.run().await.inspect_err(|_| {
            // The error says what the cleanup has done.
            interruption::advise("To try again, run the same command.");
        })?;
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
        self.arguments.run(context, Verb::Diff { exit_code: self.exit_code }, self.reset_values).await
    }
}
