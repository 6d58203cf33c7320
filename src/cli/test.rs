//! `test`.

use anyhow::Result;

use super::{
    Context, Exit, Format,
    arguments::{Connection, SpecFile},
    test_text::{junit, matrix},
};
use crate::{
    Spec,
    input::Input,
    lifecycle::conformance::{Options, Suite},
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

pub fn earlier_model(options: &Options) -> Result<Option<Model>> {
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
