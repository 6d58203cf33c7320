//! The JSON output of `uninstall` and `verify`, which `--report` reads back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::{
    common::{StoredId, Via, convert, words},
    plan::StoredPlan,
};
use crate::{
    object::{json::Json, release::ReleaseId, yaml},
    ownership::{Doubt, Line, Outcome, Report, Saving, Strength, Verdict},
    spec::API_VERSION,
};

words!(StoredVerdict for Verdict { "clean" = Clean, "leaked" = Leaked, "unverified" = Unverified });
words!(StoredStrength for Strength { "proof" = Proof, "declared" = Declared, "hint" = Hint });
words!(StoredDoubt for Doubt { "suspects" = Suspects, "inventory" = Inventory, "blindSpots" = BlindSpots, "scope" = Scope });
words!(StoredOutcome for Outcome { "removed" = Removed, "kept" = Kept, "leaked" = Leaked, "suspect" = Suspect });

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredReport {
    api_version: String,
    release: String,
    namespace: String,
    verdict: StoredVerdict,
    doubts: Vec<StoredDoubt>,
    dry_run: bool,
    scope: Option<Vec<String>>,
    objects: Vec<StoredLine>,
    blind_spots: Vec<StoredBlindSpot>,
    warnings: Vec<String>,
    backup: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saves: Option<StoredSaving>,
    plan: StoredPlan,
}

#[derive(Serialize)]
struct StoredLine {
    #[serde(flatten)]
    id: StoredId,
    outcome: StoredOutcome,
    reason: String,
    evidence: StoredStrength,
    rule: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredSaving {
    objects: usize,
    secrets: usize,
    has_values: bool,
}

#[derive(Serialize)]
struct StoredBlindSpot {
    what: String,
    cause: String,
}

impl StoredReport {
    pub fn new(report: &Report, via: Via) -> Self {
        let ReleaseId { namespace, name } = report.plan.inventory.release.clone();
        let line = |Line { id, outcome, reason, strength, rule, remedy }| StoredLine {
            id: id.into(),
            outcome: outcome.into(),
            reason,
            evidence: strength.into(),
            rule: rule.name(),
            remedy,
        };
        Self {
            api_version: API_VERSION.into(),
            release: name,
            namespace,
            verdict: report.verdict.into(),
            doubts: convert(report.doubts.iter().copied()),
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
            saves: report.saves.map(|Saving { objects, secrets, has_values, .. }| StoredSaving {
                objects,
                secrets,
                has_values,
            }),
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
    use crate::{
        object::kinds::ObjectId,
        ownership::{Conventions, Rule},
    };

    fn line(stored: &Value) -> Line {
        let id: StoredId = serde_json::from_value(stored.clone()).unwrap();
        let outcome: StoredOutcome = serde_json::from_value(stored["outcome"].clone()).unwrap();
        let (strength, rule, reason) = (Strength::Hint, Rule::Remembered, stored["reason"].text().to_owned());
        Line { id: ObjectId::from(id), outcome: outcome.into(), reason, strength, rule, remedy: None }
    }

    /// Through the types that the code uses, so that a field which either side forgets is missed.
    #[test]
    fn reports_of_the_first_format_and_their_plans_come_back_whole() {
        for text in [
            include_str!("../../tests/stored/report-v1.json"),
            include_str!("../../tests/stored/report-v1-foreign.json"),
        ] {
            let file: Value = serde_json::from_str(text).unwrap();
            let plan = StoredPlan::read(file["plan"].clone(), "the file").unwrap();
            let (via, verdict) =
                (plan.via(), serde_json::from_value::<StoredVerdict>(file["verdict"].clone()).unwrap());
            let spot = |spot: &Value| (spot["what"].text().to_owned(), spot["cause"].text().to_owned());
            let report = Report {
                verdict: verdict.into(),
                doubts: Default::default(),
                dry_run: file["dryRun"] == true,
                scope: serde_json::from_value(file["scope"].clone()).unwrap(),
                objects: file["objects"].list().iter().map(line).collect(),
                blind_spots: file["blindSpots"].list().iter().map(spot).collect(),
                warnings: file["warnings"].texts().map(str::to_owned).collect(),
                backup: file["backup"].as_str().map(Into::into),
                saves: None,
                plan: plan.open(Conventions::default()),
            };
            let mut written = serde_json::to_value(StoredReport::new(&report, via)).unwrap();
            // What reports have gained since.
            written.take_key("doubts");
            for line in written.list_mut("objects") {
                assert_eq!([line.take_key("evidence"), line.take_key("rule")], ["hint", "remembered"]);
            }
            assert_eq!(written, file);
        }
    }
}
