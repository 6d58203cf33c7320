//! `test` as a library call.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use super::test::{Flags, earlier_model};
use crate::{
    Spec,
    cluster::{Choice, Cluster, Session},
    conformance::{Suite, TestReport},
};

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
    cluster: Choice,
    arguments: Vec<String>,
}

impl Test {
    /// The kubeconfig must be named: a test never falls back to the ambient one.
    pub fn new(spec: Spec, kubeconfig: impl Into<PathBuf>) -> Self {
        Self {
            spec,
            cluster: Choice { kubeconfig: Some(kubeconfig.into()), context: None, timeout: Duration::from_secs(90) },
            arguments: Vec::new(),
        }
    }

    /// The limit for each wait.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.cluster.timeout = timeout;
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
        let matches = <Flags as clap::Args>::augment_args(clap::Command::new("test").no_binary_name(true))
            .try_get_matches_from(self.arguments)?;
        let options = <Flags as clap::FromArgMatches>::from_arg_matches(&matches)?.options()?;
        let (model, earlier) = (crate::base::resolve(&self.spec)?, earlier_model(&options)?);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(Box::pin(async {
            let session = Session { cluster: Cluster::connect(self.cluster).await?, progress: Box::new(|_, _| {}) };
            Suite::prepare(&session, &model, earlier.as_ref(), &options).await?.run().await
        }))
    }
}
