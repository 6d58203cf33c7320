//! `uninstall`, `verify` and `restore`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    Context, Exit,
    arguments::{Connection, Release, SpecFile},
    deploy::Named,
    flags::{ChartFlags, ChoiceFlags, UninstallFlags, ValueFlags},
    interruption, removal_text,
    terminal::{count, table},
};
use crate::{
    cluster::Session,
    input::applied,
    object::release::ReleaseId,
    ops::{find, find::Found, list, restore, uninstall},
    ownership::{Action, Choices, Report, Verdict},
    stored::{Via, backup::StoredBackup, report::StoredReport},
};

#[derive(clap::Args)]
struct Subject {
    #[command(flatten)]
    release: Release,
    /// What installed it, if several installers have a release of this name
    #[arg(long, value_name = "INSTALLER")]
    via: Option<Via>,
    #[command(flatten)]
    choices: ChoiceFlags,
}

/// For a release whose records are gone, as after a plain `helm uninstall`. A chart also completes a record.
#[derive(clap::Args)]
#[command(next_help_heading = "If the release's record is gone or incomplete", mut_arg("file", |file| file.help("Its spec")))]
struct Fallback {
    /// The saved JSON output of `uninstall`, `uninstall --dry-run` or `verify`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "chart"])]
    report: Option<PathBuf>,
    /// What kubectl or kustomize applied: a file, a folder, a kustomization, or - for stdin. It can be repeated
    #[arg(long, value_name = "PATH", conflicts_with_all = ["report", "file", "chart", "via"])]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    chart: ChartFlags,
    #[command(flatten)]
    values: ValueFlags,
}

impl Fallback {
    async fn find(&self, context: &Context, session: &Session, release: &ReleaseId, via: Option<Via>) -> Result<Found> {
        if !self.manifests.is_empty() {
            let objects = self.manifests.iter().map(|path| applied::read(path)).collect::<Result<Vec<_>>>()?;
            return find::in_manifests(&session.cluster, release, objects.concat()).await;
        }
        let is_given = self.report.is_some() || self.spec.file.is_some() || self.chart.location().is_some();
        match find::installed(&session.cluster, release, via).await? {
            Some(mut found) if !found.plan.unrecorded => {
                let inventory = &mut found.plan.inventory;
                if let Some(chart) = self.chart.location().filter(|_| inventory.may_lack_crds()) {
                    find::complete_from_chart(&session.cluster, inventory, &chart, &self.values.values()?).await?;
                }
                Ok(found)
            }
            // A marker says more than a memory of some earlier life.
            Some(found) if found.plan.inventory.declared && !is_given => Ok(found),
            remnant => {
                let mut found = self.find_without_record(context, session, release).await?;
                remnant.into_iter().for_each(|remnant| found.plan.absorb(remnant.plan.inventory));
                Ok(found)
            }
        }
    }

    async fn find_without_record(&self, context: &Context, session: &Session, release: &ReleaseId) -> Result<Found> {
        if let Some(path) = &self.report {
            return find::in_report(path, release);
        }
        if self.spec.file.is_some() || self.chart.location().is_some() {
            let named = Named::read(&self.spec, &self.chart, context)?;
            return find::in_chart(&session.cluster, release, named.package(), &self.values.values()?).await;
        }
        let found = find::remembered(session, release);
        if found.plan.unrecorded {
            context.terminal.warn(list::absence(session, release).await);
        }
        Ok(found)
    }
}

fn finish(context: &Context, report: &Report, via: Via) -> Result<Exit> {
    report.warnings.iter().for_each(|warning| context.terminal.warn(warning));
    context.terminal.result(&StoredReport::new(report, via), || removal_text::report(report))?;
    Ok(match report.verdict {
        Verdict::Clean => Exit::Success,
        Verdict::Leaked => Exit::Leaked,
        Verdict::Unverified => Exit::Unverified,
    })
}

/// Remove a release, ours or not, with all that it made, and say what is gone
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage uninstall widgets -n widgets --dry-run\n  dunnage uninstall widgets -n widgets --crds delete --volumes keep --yes\n  dunnage uninstall keda -n keda --manifests keda.yaml\n  dunnage uninstall widgets -n widgets --gitops delete"
)]
pub struct Uninstall {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    options: UninstallFlags,
    #[command(flatten)]
    fallback: Fallback,
    #[command(flatten)]
    connection: Connection,
}

impl Uninstall {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (session, terminal) = (self.connection.open(context).await?, &context.terminal);
        let release = self.subject.release.id(&session);
        let found = self.fallback.find(context, &session, &release, self.subject.via).await?;
        let via = found.installer.via();
        let options = uninstall::Options { only_looks: self.connection.dry_run, ..self.options.options() };
        let choices = Choices { is_unsaved: options.no_backup, ..self.subject.choices.choices() };
        let skips_hooks = options.no_hooks;
        let uninstall = uninstall::Uninstall::plan(&session, found, choices, options).await?;
        let removal = &uninstall.removal;
        let (forecast, present) = (removal.forecast(), removal.present());
        let tree = removal_text::plan(&forecast, &present, skips_hooks);
        let has_work = present.iter().any(|entry| matches!(entry.action, Action::Delete | Action::Ask(_)));
        let unfinished = format!(
            "The uninstall may be unfinished. To go on, run the same command again. To give it up, run \
             `dunnage recover {}`.",
            self.connection.naming(&release)
        );
        if !has_work && !self.connection.dry_run {
            interruption::advise(unfinished);
            return finish(context, &uninstall.conclude().await?, via);
        }
        forecast.warnings.iter().for_each(|warning| terminal.warn(warning));
        if removal.would_strand() {
            terminal.warn(
                "the operator is not running, so nothing may handle the resources' finalizers (see --strip-finalizers)",
            );
        }
        if self.connection.dry_run {
            terminal.result(&StoredReport::new(&forecast, via), || tree)?;
            return removal.plan.refuse_open_questions().map(|()| Exit::Success);
        }
        terminal.show(&tree);
        removal.plan.refuse_open_questions()?;
        terminal
            .confirm(&format!("Uninstall {release} from {}?", session.cluster.description()), self.connection.yes)?;
        interruption::advise(unfinished);
        let mut report = uninstall.run().await?;
        if terminal.format == super::Format::Text {
            report.warnings.retain(|warning| !forecast.warnings.contains(warning));
        }
        finish(context, &report, via)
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
        let found = self.fallback.find(context, &session, &self.subject.release.id(&session), self.subject.via).await?;
        let (via, choices) = (found.installer.via(), self.subject.choices.choices());
        let options = uninstall::Options { only_looks: true, ..Default::default() };
        let uninstall = uninstall::Uninstall::plan(&session, found, choices, options).await?;
        finish(context, &uninstall.removal.verify(), via)
    }
}

/// Undo an uninstall, or bring back the CRDs and fields from before a breaking upgrade
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dunnage restore dunnage-backup-widgets-widgets-20260101T120000.000Z.json")]
pub struct Restore {
    /// The backup
    backup: PathBuf,
    /// Leave out the release itself, as when the operator is installed under another name by now
    #[arg(long)]
    no_release: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Restore {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let mut backup = StoredBackup::read(&self.backup)?;
        let session = self.connection.open(context).await?;
        if self.no_release {
            backup.installed.clear();
        }
        restore::drop_release_if_installed(&session, &mut backup).await?;
        let doubts = restore::doubts(&session.cluster, &backup).await;
        doubts.iter().for_each(|doubt| context.terminal.show(&format!("{doubt}\n")));
        if !doubts.is_empty() && !self.connection.dry_run {
            context
                .terminal
                .confirm(&format!("Restore it to {}?", session.cluster.description()), self.connection.yes)?;
        }
        if !self.connection.dry_run {
            interruption::advise("The restore may be unfinished. To finish it, run the same command again.");
        }
        let results = restore::restore(&session, &mut backup, self.connection.dry_run).await?;
        let word = |outcome| if self.connection.dry_run && outcome == "restored" { "would restore" } else { outcome };
        let rows: Vec<_> = results
            .iter()
            .map(|result| vec![word(result.outcome).to_owned(), result.id.to_string(), result.reason.clone()])
            .collect();
        context.terminal.result(&json!({"dryRun": self.connection.dry_run, "objects": results}), || table(&rows))?;
        let failed = results.iter().filter(|result| result.has_failed()).count();
        ensure!(failed == 0, "{} could not be restored: fix the cause, and run this again", count(failed, "object"));
        Ok(Exit::Success)
    }
}
