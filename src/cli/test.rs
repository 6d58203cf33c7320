//! `test`, as a command and as a library call.

use std::{fmt, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::ValueEnum;

use super::{
    Context, Exit, Format,
    arguments::{Connection, SpecFile},
    terminal::{BAD, DOUBTFUL, GOOD, paint, table},
};
use crate::{
    Spec,
    cluster::{Access, Cluster},
    input::Input,
    lifecycle::{
        Session,
        conformance::{Check, Options, Outcome, Suite, TestReport},
    },
    model::{Mode, Model},
};

/// Prove the package and its operator on a disposable cluster, in each install mode that it claims
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage test --yes\n  dunnage test --yes --mode AllNamespaces --check watch,uninstall\n  dunnage test --yes --from released/dunnage.yaml -o junit > report.xml"
)]
pub struct Command {
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    connection: Connection,
}

fn earlier_model(options: &Options) -> Result<Option<Model>> {
    match options.from.as_ref().map(|path| Input::read(&path.to_string_lossy())).transpose()? {
        Some(Input::Spec(path)) => Model::resolve(&Spec::load(path)?).map(Some),
        Some(Input::Chart(_)) | None => Ok(None),
        Some(_) => anyhow::bail!("--from takes a spec or a chart: run `dunnage import` on this first"),
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (model, earlier, terminal) = (self.spec.model(context)?, earlier_model(&self.options)?, &context.terminal);
        let mut session = self.connection.open(context).await?;
        // Each step of each install would bury the checks.
        let progress = terminal.progress();
        session.progress = Box::new(move |line| {
            Mode::ALL.iter().filter(|mode| line.starts_with(&format!("{mode}:"))).for_each(|_| progress(line))
        });
        let suite = Suite::prepare(&session, &model, earlier.as_ref(), &self.options).await?;
        let modes = suite.modes();
        let intent = format!(
            "This installs and removes {} on {}, in {}.\n",
            model.spec.name,
            session.cluster.server,
            Mode::list(&modes)
        );
        if self.connection.dry_run {
            terminal.result(&serde_json::json!({"dryRun": true, "modes": modes, "checks": []}), || intent)?;
            return Ok(Exit::Success);
        }
        terminal.show(&intent);
        terminal.confirm("Is that cluster disposable?", self.connection.yes)?;
        let report = suite.run().await?;
        match terminal.format {
            Format::Junit => anstream::print!("{}", junit(&report)),
            _ => terminal.result(&report, || matrix(&report))?,
        }
        Ok(if report.passed() { Exit::Success } else { Exit::Failed })
    }
}

fn matrix(report: &TestReport) -> String {
    let modes: Vec<_> =
        Mode::ALL.into_iter().filter(|mode| report.checks.iter().any(|result| result.mode == *mode)).collect();
    let mut rows = vec![[String::new()].into_iter().chain(modes.iter().map(Mode::to_string)).collect::<Vec<_>>()];
    for check in
        Check::value_variants().iter().filter(|check| report.checks.iter().any(|result| result.check == **check))
    {
        let cell = |mode: &Mode| match report
            .checks
            .iter()
            .find(|result| (result.mode, result.check) == (*mode, *check))
            .map(|result| result.result)
        {
            Some(Outcome::Passed) => paint(GOOD, "passed"),
            Some(Outcome::Failed) => paint(BAD, "FAILED"),
            Some(Outcome::Skipped) => paint(DOUBTFUL, "skipped"),
            None => "-".into(),
        };
        rows.push([check.to_string()].into_iter().chain(modes.iter().map(cell)).collect());
    }
    let skipped = report
        .checks
        .iter()
        .filter(|result| result.result == Outcome::Skipped)
        .map(|result| format!("Skipped {}: {}.\n", result.check, result.detail));
    let mut text =
        format!("{}\n{}", table(&rows), String::from_iter(skipped.collect::<std::collections::BTreeSet<_>>()));
    for failed in report.checks.iter().filter(|result| result.result == Outcome::Failed) {
        text += &format!("\n{} {}\n", paint(BAD, format!("{} {}:", failed.mode, failed.check)), failed.detail);
        text.extend(
            failed
                .events
                .iter()
                .map(|line| format!("  event: {line}\n"))
                .chain(failed.logs.iter().map(|line| format!("  log: {line}\n"))),
        );
    }
    text + &report.error.as_ref().map(|error| format!("\nThe run ended early: {error}\n")).unwrap_or_default()
}

fn junit(report: &TestReport) -> String {
    let escape = |text: &str| {
        text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "")
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;")
    };
    let with = |outcome| report.checks.iter().filter(|result| result.result == outcome).count();
    let (tests, failures, skipped, errors) =
        (report.checks.len(), with(Outcome::Failed), with(Outcome::Skipped), report.error.iter().len());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"{}\" tests=\"{tests}\" failures=\"{failures}\" skipped=\"{skipped}\" errors=\"{errors}\">\n",
        report.package
    );
    for result in &report.checks {
        let (detail, evidence) =
            (escape(&result.detail), escape(&[&result.events[..], &result.logs].concat().join("\n")));
        let inside = match result.result {
            Outcome::Passed => String::new(),
            Outcome::Skipped => format!("<skipped message=\"{detail}\"/>"),
            Outcome::Failed => format!("<failure message=\"{detail}\">{evidence}</failure>"),
        };
        xml += &format!(
            "  <testcase classname=\"{}\" name=\"{}\" time=\"{}\">{inside}</testcase>\n",
            result.mode, result.check, result.seconds
        );
    }
    xml + "</testsuite>\n"
}

impl fmt::Display for TestReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        anstream::adapter::strip_str(&matrix(self)).fmt(formatter)
    }
}

/// `dunnage test` for `cargo test`. It installs and deletes things, so the cluster must be disposable.
///
/// ```no_run
/// # fn main() -> anyhow::Result<()> {
/// let report = dunnage::Test::new(dunnage::Spec::load("dunnage.yaml")?, "kind.kubeconfig").run()?;
/// assert!(report.passed(), "{report}");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Test {
    spec: Spec,
    access: Access,
    arguments: Vec<String>,
}

impl Test {
    /// The kubeconfig must be named: a test never falls back to the ambient one.
    pub fn new(spec: Spec, kubeconfig: impl Into<PathBuf>) -> Self {
        Self {
            spec,
            access: Access { kubeconfig: Some(kubeconfig.into()), context: None, timeout: Duration::from_secs(90) },
            arguments: Vec::new(),
        }
    }

    /// The limit for each wait.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.access.timeout = timeout;
        self
    }

    /// Options of `dunnage test`, such as `["--mode", "OwnNamespace", "--set", "image.tag=dev"]`.
    #[must_use]
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Blocks until the checks have run, and prints nothing. An error means that they could not start. It starts an
    /// async runtime of its own, so call it outside any other.
    pub fn run(self) -> Result<TestReport> {
        let matches = <Options as clap::Args>::augment_args(clap::Command::new("test").no_binary_name(true))
            .try_get_matches_from(self.arguments)?;
        let options = <Options as clap::FromArgMatches>::from_arg_matches(&matches)?;
        let (model, earlier) = (Model::resolve(&self.spec)?, earlier_model(&options)?);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(Box::pin(async {
            let session = Session { cluster: Cluster::connect(self.access).await?, progress: Box::new(|_| {}) };
            Suite::prepare(&session, &model, earlier.as_ref(), &options).await?.run().await
        }))
    }
}
