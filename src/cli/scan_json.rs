//! The JSON output of `scan`.

use serde::Serialize;

use crate::{
    object::kinds::ObjectId,
    ownership::scan::{Finding, Scan, Undecided},
    spec::API_VERSION,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JsonScan<'a> {
    api_version: &'static str,
    findings: Vec<JsonFinding<'a>>,
    undecided: Vec<JsonUndecided<'a>>,
    blind_spots: Vec<JsonBlindSpot<'a>>,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    #[serde(flatten)]
    id: &'a ObjectId,
    rule: &'static str,
    severity: &'static str,
    operator: &'a str,
    reason: &'a str,
    remedy: &'a str,
    destroys: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<usize>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [ObjectId],
}

#[derive(Serialize)]
struct JsonUndecided<'a> {
    name: &'a str,
    resources: usize,
    reason: &'a str,
}

#[derive(Serialize)]
struct JsonBlindSpot<'a> {
    what: &'a str,
    cause: &'a str,
}

impl<'a> JsonScan<'a> {
    pub fn new(scan: &'a Scan) -> Self {
        let finding = |finding: &'a Finding| JsonFinding {
            id: &finding.object.id,
            rule: finding.rule.name(),
            severity: finding.severity.word(),
            operator: &finding.operator,
            reason: &finding.reason,
            remedy: &finding.remedy.command,
            destroys: finding.remedy.destroys.as_deref(),
            resources: finding.resources,
            causes: &finding.causes,
        };
        let undecided =
            |Undecided { name, resources, reason }: &'a _| JsonUndecided { name, resources: *resources, reason };
        let blind_spots = scan.blind_spots.iter().map(|it| JsonBlindSpot { what: it.hidden.name(), cause: &it.cause });
        Self {
            api_version: API_VERSION,
            findings: scan.findings.iter().map(finding).collect(),
            undecided: scan.undecided.iter().map(undecided).collect(),
            blind_spots: blind_spots.collect(),
        }
    }
}
