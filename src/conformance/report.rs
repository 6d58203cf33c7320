//! The result of each check in each mode.

use serde::Serialize;

use crate::model::Mode;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// The release installs and becomes ready.
    Install,
    /// Samples are reconciled where it should watch, and nowhere else.
    Watch,
    /// Admission accepts the pods that the operator makes.
    Admission,
    /// Operands are deleted along with their custom resource.
    Delete,
    /// The operator's log has no RBAC denial.
    Rbac,
    /// Quick creates and deletes, across a restart, leave nothing.
    Churn,
    /// An uninstall leaves the cluster as it was.
    Uninstall,
    /// It installs again afterwards.
    Reinstall,
    /// Resources survive an upgrade from --from.
    Upgrade,
    /// It works with a CRD that exists, and leaves that.
    ExistingCrd,
    /// Two releases share a CRD, and the last removes it.
    SharedCrd,
}

impl std::fmt::Display for Check {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckResult {
    pub mode: Mode,
    pub check: Check,
    pub result: Outcome,
    pub detail: String,
    pub seconds: f64,
    /// Of a failure: the end of the operator's log, and the warning events.
    pub logs: Vec<String>,
    pub events: Vec<String>,
}

impl CheckResult {
    pub fn new(mode: Mode, check: Check, result: Outcome, detail: String) -> Self {
        Self { mode, check, result, detail, seconds: 0.0, logs: Vec::new(), events: Vec::new() }
    }
}

/// What [`Test`](crate::Test) found. It serializes as `dunnage test -o json` prints it, and displays as the matrix.
#[derive(Clone, Debug, Serialize)]
pub struct TestReport {
    pub(crate) package: String,
    pub(crate) checks: Vec<CheckResult>,
    /// Why the run ended early.
    pub(crate) error: Option<String>,
}

impl TestReport {
    pub(super) fn new(package: &str) -> Self {
        Self { package: package.into(), checks: Vec::new(), error: None }
    }

    pub(super) fn abandon(&mut self, modes: &[Mode], cause: String) {
        self.checks
            .extend(modes.iter().map(|mode| CheckResult::new(*mode, Check::Install, Outcome::Skipped, cause.clone())));
        self.error = Some(cause);
    }

    /// Whether no check failed, and the run came to its end.
    pub fn passed(&self) -> bool {
        self.error.is_none() && self.checks.iter().all(|check| check.result != Outcome::Failed)
    }
}
