//! `test`.

use anyhow::{Result, ensure};

use super::{
    Context, Exit, Format,
    arguments::{Connection, SpecFile},
    terminal::WARNING,
    test_text::{junit, matrix},
};
use crate::{
    Spec,
    conformance::{Options, Suite},
    input::Input,
    model::{Mode, Model},
};

/// Prove the package and its operator on a disposable cluster, in each install mode that it claims
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dunnage test\n  dunnage test --context kind-kind --yes --mode AllNamespaces --check watch,uninstall\n  dunnage test --context kind-kind --yes --from released/dunnage.yaml -o junit > report.xml"
)]
pub struct Command {
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    connection: Connection,
}

pub fn earlier_model(options: &Options) -> Result<Option<Model>> {
    match options.from.as_ref().map(|path| Input::read(&path.to_string_lossy())).transpose()? {
        Some(Input::Spec(path)) => crate::render::resolve(&Spec::load(path)?).map(Some),
        Some(Input::Chart(_)) | None => Ok(None),
        Some(_) => anyhow::bail!("--from takes a spec or a chart: run `dunnage import` on this first"),
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        // The current context is whatever was used last, and the clean-up strips finalizers and deletes volumes.
        ensure!(
            !self.connection.yes || self.connection.dry_run || self.connection.is_explicit(),
            "--yes does not say which cluster is disposable: add --context, or --kubeconfig with HELM_KUBECONTEXT unset"
        );
        let (model, earlier, terminal) = (self.spec.model(context)?, earlier_model(&self.options)?, &context.terminal);
        let mut session = self.connection.open(context).await?;
        // Each step of each install would bury the checks.
        let progress = terminal.progress();
        session.progress = Box::new(move |line| {
            if line.starts_with(WARNING) || Mode::ALL.iter().any(|mode| line.starts_with(&format!("{mode}:"))) {
                progress(line);
            }
        });
        let suite = Suite::prepare(&session, &model, earlier.as_ref(), &self.options).await?;
        let modes = suite.modes();
        let intent = format!(
            "This installs and removes {} on {}, in {}.\n",
            model.spec.name,
            session.cluster.description(),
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
