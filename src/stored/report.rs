//! The JSON output of `uninstall` and `verify`, which `--report` reads back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    common::{StoredId, Via, words},
    plan::StoredPlan,
};
use crate::{
    object::{json::Json, release::ReleaseId, yaml},
    ownership::{Line, Outcome, Report, Verdict},
    spec::API_VERSION,
};

words!(StoredVerdict for Verdict { "clean" = Clean, "leaked" = Leaked, "unverified" = Unverified });
words!(StoredOutcome for Outcome { "removed" = Removed, "kept" = Kept, "leaked" = Leaked, "suspect" = Suspect });

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredReport {
    api_version: String,
    release: String,
    namespace: String,
    verdict: StoredVerdict,
    dry_run: bool,
    scope: Option<Vec<String>>,
    objects: Vec<StoredLine>,
    blind_spots: Vec<StoredBlindSpot>,
    warnings: Vec<String>,
    backup: Option<PathBuf>,
    plan: StoredPlan,
}

#[derive(Serialize, Deserialize)]
struct StoredLine {
    #[serde(flatten)]
    id: StoredId,
    outcome: StoredOutcome,
    reason: String,
}

#[derive(Serialize, Deserialize)]
struct StoredBlindSpot {
    what: String,
    cause: String,
}

impl StoredReport {
    pub fn new(report: &Report, via: Via) -> Self {
        let ReleaseId { namespace, name } = report.plan.inventory.release.clone();
        let line = |Line { id, outcome, reason }| StoredLine { id: id.into(), outcome: outcome.into(), reason };
        Self {
            api_version: API_VERSION.into(),
            release: name,
            namespace,
            verdict: report.verdict.into(),
            dry_run: report.dry_run,
            scope: report.scope.clone(),
            objects: report.objects.iter().cloned().map(line).collect(),
            blind_spots: report
                .blind_spots
                .iter()
                .cloned()
                .map(|(what, cause)| StoredBlindSpot { what, cause })
                .collect(),
            warnings: report.warnings.clone(),
            backup: report.backup.clone(),
            plan: StoredPlan::new(report.plan.clone(), via),
        }
    }

    /// The plan in a saved report. Someone may have cut the rest from it.
    pub fn read_plan(path: &Path) -> Result<StoredPlan> {
        let name = path.display().to_string();
        let mut report: Value =
            serde_json::from_str(&yaml::read_text(path)?).with_context(|| format!("{name} is not a JSON report"))?;
        StoredPlan::read(report.take_key("plan"), &name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ownership::Conventions;

    /// Through the types that the code uses, so that a field which either side forgets is missed.
    #[test]
    fn reports_of_the_first_format_and_their_plans_come_back_whole() {
        for text in [
            include_str!("../../tests/stored/report-v1.json"),
            include_str!("../../tests/stored/report-v1-foreign.json"),
        ] {
            let stored: StoredReport = serde_json::from_str(text).unwrap();
            let via = stored.plan.via();
            let line = |StoredLine { id, outcome, reason }| Line { id: id.into(), outcome: outcome.into(), reason };
            let report = Report {
                verdict: stored.verdict.into(),
                dry_run: stored.dry_run,
                scope: stored.scope,
                objects: stored.objects.into_iter().map(line).collect(),
                blind_spots: stored.blind_spots.into_iter().map(|spot| (spot.what, spot.cause)).collect(),
                warnings: stored.warnings,
                backup: stored.backup,
                plan: stored.plan.open(Conventions::default()),
            };
            let written = serde_json::to_value(StoredReport::new(&report, via)).unwrap();
            assert_eq!(written, serde_json::from_str::<Value>(text).unwrap());
        }
    }
}
