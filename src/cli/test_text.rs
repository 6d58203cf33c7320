//! `test`'s report, for people and as JUnit.

use std::fmt;

use clap::ValueEnum;

use super::terminal::{BAD, DOUBTFUL, GOOD, paint, table};
use crate::{
    conformance::{Check, Outcome, TestReport},
    model::Mode,
};

pub fn matrix(report: &TestReport) -> String {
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

pub fn junit(report: &TestReport) -> String {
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
