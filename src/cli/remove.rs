//! `uninstall`, `verify` and `restore`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, SpecFile},
    deploy, removal_text,
    terminal::{count, table},
};
use crate::{
    lifecycle::{
        ReleaseId, Session, Via, backup, helm,
        helm::{Helm, Values, chart::Location},
        list, removal,
        removal::{Choices, Fate, Footprint, Options, Plan, Removal, Report, Verdict},
        restore,
    },
    object::json::Json,
};

#[derive(clap::Args)]
struct Subject {
    #[command(flatten)]
    release: Release,
    /// What installed it, if both Helm and OLM have a release of this name
    #[arg(long, value_name = "INSTALLER")]
    via: Option<Via>,
    #[command(flatten)]
    choices: Choices,
}

/// For a release whose records are gone, as after a plain `helm uninstall`.
#[derive(clap::Args)]
#[command(next_help_heading = "If the release has no record", mut_arg("file", |file| file.help("Its spec")))]
struct Fallback {
    /// The saved JSON output of `uninstall`, `uninstall --dry-run` or `verify`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "chart"])]
    report: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    values: Values,
}

impl Fallback {
    async fn plan(&self, context: &Context, session: &Session, release: &ReleaseId, via: Option<Via>) -> Result<Plan> {
        match removal::find(session, release, via).await? {
            Some(plan) if !plan.unrecorded => Ok(plan),
            remnant => {
                let mut plan = self.plan_without_record(context, session, release).await?;
                remnant.into_iter().for_each(|remnant| plan.absorb(remnant.footprint));
                Ok(plan)
            }
        }
    }

    async fn plan_without_record(&self, context: &Context, session: &Session, release: &ReleaseId) -> Result<Plan> {
        if let Some(path) = &self.report {
            let name = path.display().to_string();
            let mut report: serde_json::Value = serde_json::from_str(&crate::object::yaml::read_text(path)?)
                .with_context(|| format!("{name} is not a JSON report"))?;
            let mut plan = Plan::read(report.take_key("plan"), &name)?;
            ensure!(
                plan.footprint.release == *release,
                "{name} is about the release {}: name that one",
                plan.footprint.release
            );
            plan.basis = Some(format!("the report {name}"));
            plan.forget_consent();
            return Ok(plan);
        }
        if self.spec.file.is_none() && self.location.chart.is_none() {
            let plan = removal::recall(session, release);
            if plan.unrecorded {
                context.terminal.warn(list::absence(session, release).await);
            }
            return Ok(plan);
        }
        let helm = Helm::find().await?;
        let package = deploy::package(&self.spec, &self.location, &helm, context).await?;
        let rendering = package.main.render(&helm, release, Some(&session.cluster), &self.values.arguments()).await?;
        let mut footprint = Footprint::new(release);
        footprint.package = package.main.metadata["name"].text().into();
        helm::removal::read_rendered(&mut footprint, &rendering.objects, &rendering.folder_crds)?;
        let mut plan = Plan::new(footprint);
        plan.basis = Some("its chart".into());
        Ok(plan)
    }
}

fn finish(context: &Context, report: &Report) -> Result<Exit> {
    report.warnings.iter().for_each(|warning| context.terminal.warn(warning));
    context.terminal.result(report, || removal_text::report(report))?;
    Ok(match report.verdict {
        Verdict::Clean => Exit::Success,
        Verdict::Leaked => Exit::Leaked,
        Verdict::Unverified => Exit::Unverified,
    })
}

/// Remove a release, ours or not, with all that it made, and prove that it is gone
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage uninstall widgets -n widgets --dry-run\n  dunnage uninstall widgets -n widgets --crds delete --volumes keep --yes"
)]
pub struct Uninstall {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    fallback: Fallback,
    #[command(flatten)]
    connection: Connection,
}

impl Uninstall {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (session, terminal) = (self.connection.open(context).await?, &context.terminal);
        let release = self.subject.release.id(&session);
        let plan = self.fallback.plan(context, &session, &release, self.subject.via).await?;
        let removal = Removal::plan(&session, plan, self.subject.choices, self.options).await?;
        let (forecast, present) = (removal.forecast(), removal.present());
        let tree = removal_text::plan(&forecast, &present);
        let has_work = present.iter().any(|entry| matches!(entry.fate, Fate::Remove | Fate::Ask));
        if !has_work && !self.connection.dry_run {
            return finish(context, &removal.conclude().await?);
        }
        forecast.warnings.iter().for_each(|warning| terminal.warn(warning));
        if removal.would_strand() && !removal.options.strip_finalizers {
            terminal.warn(
                "the operator is not running, so nothing may handle the resources' finalizers (see --strip-finalizers)",
            );
        }
        if self.connection.dry_run {
            terminal.result(&forecast, || tree)?;
            return removal.plan.refuse_open_questions().map(|()| Exit::Success);
        }
        terminal.show(&tree);
        removal.plan.refuse_open_questions()?;
        terminal
            .confirm(&format!("Uninstall {release} from {}?", session.cluster.description()), self.connection.yes)?;
        let mut report = removal.run().await?;
        if terminal.format == super::Format::Text {
            report.warnings.retain(|warning| !forecast.warnings.contains(warning));
        }
        finish(context, &report)
    }
}

/// Look for anything that is left of a release. It changes nothing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage verify widgets -n widgets\n  dunnage verify widgets -n widgets --chart ./chart"
)]
pub struct Verify {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    fallback: Fallback,
    #[command(flatten)]
    connection: Connection,
}

impl Verify {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let session = self.connection.open(context).await?;
        let plan = self.fallback.plan(context, &session, &self.subject.release.id(&session), self.subject.via).await?;
        finish(context, &Removal::plan(&session, plan, self.subject.choices, Options::default()).await?.verify())
    }
}

/// Bring back what an uninstall saved, or the CRDs and fields from before a breaking upgrade
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage restore dunnage-backup-widgets-widgets-20260101T120000.000Z.json")]
pub struct Restore {
    /// The backup
    backup: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

impl Restore {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let backup = backup::Contents::read(&self.backup)?;
        let session = self.connection.open(context).await?;
        let doubts = restore::doubts(&session.cluster, &backup).await;
        doubts.iter().for_each(|doubt| context.terminal.show(&format!("{doubt}\n")));
        if !doubts.is_empty() && !self.connection.dry_run {
            context
                .terminal
                .confirm(&format!("Restore it to {}?", session.cluster.description()), self.connection.yes)?;
        }
        let results = restore::restore(&session, &backup, self.connection.dry_run).await?;
        let word = |outcome| if self.connection.dry_run && outcome == "restored" { "would restore" } else { outcome };
        let rows: Vec<_> = results
            .iter()
            .map(|result| vec![word(result.outcome).to_owned(), result.id.to_string(), result.reason.clone()])
            .collect();
        context.terminal.result(&json!({"dryRun": self.connection.dry_run, "objects": results}), || table(&rows))?;
        let failed = results.iter().filter(|result| result.outcome == "failed").count();
        ensure!(failed == 0, "{} could not be restored: mend the cause, and run this again", count(failed, "object"));
        Ok(Exit::Success)
    }
}
