//! What stands against a change, collected so that all is said at once.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub errors: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
}

impl Findings {
    pub fn error(&mut self, finding: impl Into<String>) {
        self.errors.insert(finding.into());
    }

    pub fn warn(&mut self, finding: impl Into<String>) {
        self.warnings.insert(finding.into());
    }

    /// What the user has allowed is only a warning, and needs no remedy.
    pub fn error_unless(&mut self, allowed: bool, finding: String, remedy: &str) {
        if allowed { self.warn(finding) } else { self.error(format!("{finding}. {remedy}")) }
    }

    pub fn refuse(&self) -> Result<()> {
        if !self.errors.is_empty() {
            let lines: String =
                self.errors.iter().map(|error| format!("\n  - {}", error.replace('\n', "\n    "))).collect();
            bail!("this would fail, so it was not started:{lines}");
        }
        Ok(())
    }
}
