//! `scan`, and its findings for people.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{
    Context, Exit,
    arguments::{Connection, namespace},
    removal_text::blind_spot_lines,
    scan_json::JsonScan,
    terminal::{BAD, DOUBTFUL, FAINT, GOOD, count, paint},
};
use crate::{
    object::kinds::some_of,
    ops,
    ownership::scan::{self, Finding, Severity},
};

/// How many findings of one operator and rule are shown.
const RUN: usize = 20;

/// Find what earlier uninstalls left in a cluster, and say how to remove it. It changes nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dunnage scan\n  dunnage scan -n widgets -o json")]
pub struct Scan {
    /// Only what is in this namespace, points at it, or has resources in it [default: the whole cluster]
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Scan {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let session = self.connection.open(context).await?;
        let scan = ops::scan::scan(&session, self.namespace.as_deref(), &self.connection.flags()).await?;
        context.terminal.result(&JsonScan::new(&scan), || text(&scan))?;
        Ok(match (scan.findings.is_empty(), scan.blind_spots.is_empty()) {
            (false, _) => Exit::Leaked,
            (true, false) => Exit::Unverified,
            (true, true) => Exit::Success,
        })
    }
}

/// The name of an RBAC object can hold a line break, and could pose as a command.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn finding(Finding { object, rule, severity, reason, remedy, .. }: &Finding) -> String {
    let style = match severity {
        Severity::Blocking => BAD,
        Severity::Risky => DOUBTFUL,
        Severity::Clutter => FAINT,
    };
    format!(
        "  {} {} {}\n    Why: {}.\n    The remedy destroys {}.\n      {}\n",
        paint(style, severity.word()),
        printable(&object.id.to_string()),
        paint(FAINT, format!("[{}]", rule.name())),
        printable(reason),
        printable(remedy.destroys.as_deref().unwrap_or("nothing")),
        remedy.command
    )
}

fn text(scan: &scan::Scan) -> String {
    let mut text = String::new();
    let operators: Vec<_> = scan.findings.chunk_by(|a, b| a.operator == b.operator).collect();
    for findings in &operators {
        text += &format!("{}: {}\n", printable(&findings[0].operator), count(findings.len(), "finding"));
        for run in findings.chunk_by(|a, b| a.rule == b.rule) {
            text.extend(run.iter().take(RUN).map(finding));
            if run.len() > RUN {
                text += &format!("  and {} more of that rule, which -o json lists\n", run.len() - RUN);
            }
        }
        text += "\n";
    }
    let mut undecided = BTreeMap::<_, Vec<_>>::new();
    scan.undecided.iter().for_each(|crd| undecided.entry(&crd.reason).or_default().push(&crd.name));
    for (reason, names) in undecided {
        let (word, reason) = (paint(FAINT, "undecided"), printable(reason));
        text += &format!("{word} CRD {}: no workload is known to use it, but {reason}\n", some_of(names));
    }
    text += &blind_spot_lines(scan.blind_spots.iter().map(|spot| (spot.hidden.name(), spot.cause.as_str())));
    text + &match (scan.findings.len(), scan.blind_spots.is_empty()) {
        (0, true) => format!("{}\n", paint(GOOD, "No leftovers were found.")),
        (0, false) => format!("{}\n", paint(DOUBTFUL, "No leftovers were found, but not all could be listed.")),
        (number, _) => {
            format!("{} of {}. Nothing was changed.\n", count(number, "finding"), count(operators.len(), "operator"))
        }
    }
}
