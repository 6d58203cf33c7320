//! `test`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{
    Context, Exit, Format,
    arguments::{Connection, SpecFile},
    flags::{ValueFlags, flag_values},
    interruption, progress,
    test_text::{junit, matrix},
};
use crate::{
    Spec,
    cluster::Progress,
    conformance::{Check, Options, Suite},
    input::Input,
    model::{Mode, Model},
    stored::Via,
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
    flags: Flags,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, clap::Args)]
pub struct Flags {
    /// Test only this install mode [default: each that the spec claims]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',', ignore_case = true)]
    modes: Vec<Mode>,
    /// Run only this check, and what it needs
    #[arg(long = "check", value_name = "CHECK", value_delimiter = ',')]
    checks: Vec<Check>,
    /// An earlier spec or chart to upgrade from
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// What installs it: helm, the default, or olm
    #[arg(long, value_name = "INSTALLER")]
    via: Option<Via>,
    /// Install into a new namespace of this name, for an operator that runs in no other [default: a random name]
    #[arg(short, long, value_name = "NAME", value_parser = super::arguments::namespace)]
    namespace: Option<String>,
    /// How many resources the churn creates and deletes [default: 20]
    #[arg(long, value_name = "COUNT")]
    churn: Option<u16>,
    /// The Pod Security level of the namespaces [default: the strictest that admits the spec's pods]
    #[arg(long, value_name = "LEVEL", value_parser = ["restricted", "baseline", "privileged"])]
    pod_security: Option<String>,
    #[command(flatten)]
    values: ValueFlags,
    /// With --via olm: the image with which a pod serves the catalog
    #[arg(long, value_name = "IMAGE")]
    opm_image: Option<String>,
}

flag_values!(Check {
    Install = "install": "The release installs and becomes ready",
    Watch = "watch": "Samples are reconciled where it should watch, and nowhere else",
    Admission = "admission": "Admission accepts the pods that the operator makes",
    Delete = "delete": "Operands are deleted along with their custom resource",
    Rbac = "rbac": "The operator's log has no RBAC denial",
    Churn = "churn": "Quick creates and deletes, across a restart, leave nothing",
    Uninstall = "uninstall": "An uninstall leaves the cluster as it was",
    Reinstall = "reinstall": "It installs again afterwards",
    Upgrade = "upgrade": "Resources survive an upgrade from --from",
    ExistingCrd = "existing-crd": "It works with a CRD that exists, and leaves that",
    SharedCrd = "shared-crd": "Two releases share a CRD, and the last removes it",
});

impl Flags {
    pub fn options(self) -> Result<Options> {
        let Self { modes, checks, from, via, namespace, churn, pod_security, values, opm_image } = self;
        ensure!(
            matches!(via, None | Some(Via::Helm | Via::Olm)),
            "the test installs with Helm or with OLM v0: give --via helm or --via olm"
        );
        Ok(Options {
            modes,
            checks,
            from,
            via: via.unwrap_or_default(),
            namespace,
            churn,
            pod_security,
            values: values.values()?,
            opm_image,
        })
    }
}

pub fn earlier_model(options: &Options) -> Result<Option<Model>> {
    match options.from.as_ref().map(|path| Input::read(&path.to_string_lossy())).transpose()? {
        Some(Input::Spec(path)) => crate::base::resolve(&Spec::load(path)?).map(Some),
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
        let options = self.flags.options()?;
        let (model, earlier, terminal) = (self.spec.model(context)?, earlier_model(&options)?, &context.terminal);
        let mut session = self.connection.open(context).await?;
        // Each step of each install would bury the checks.
        let tell = progress::listener(terminal.has_bar());
        session.progress = Box::new(move |progress, line| {
            if matches!(progress, Progress::Warning | Progress::Check) {
                tell(progress, line);
            }
        });
        let suite = Suite::prepare(&session, &model, earlier.as_ref(), &options).await?;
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
        interruption::advise(
            "The test did not finish. `dunnage list` and `dunnage scan` show whether it left anything.",
        );
        let report = suite.run().await?;
        match terminal.format {
            Format::Junit => super::terminal::print(&junit(&report))?,
            _ => terminal.result(&report, || matrix(&report))?,
        }
        Ok(if report.passed() { Exit::Success } else { Exit::Failed })
    }
}
