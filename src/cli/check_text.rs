//! `check`'s findings, for people and as SARIF.

use serde_json::{Value, json};

use super::terminal::{BAD, DOUBTFUL, FAINT, paint};
use crate::check::{Finding, rules, rules::Severity};

/// Grouped by rule, so that a remedy is said once.
pub fn text(findings: &[Finding]) -> String {
    let mut text = String::new();
    for rule in rules::ALL {
        let open: Vec<_> = findings.iter().filter(|it| it.rule == rule.name && it.allowed.is_none()).collect();
        // A flag can raise it above the rule's own.
        let (style, word) = match open.iter().map(|finding| finding.severity).min() {
            Some(Severity::Error) => (BAD, "error"),
            Some(Severity::Warning) => (DOUBTFUL, "warning"),
            Some(Severity::Note) => (FAINT, "note"),
            None => continue,
        };
        let (title, lines) = (paint(style, format!("{word}[{}]", rule.name)), open.into_iter().map(line));
        text += &format!("{title} {}\n{}  {}\n\n", rule.about, String::from_iter(lines), paint(FAINT, rule.remedy));
    }
    text
}

fn line(finding: &Finding) -> String {
    let (line, path) = (finding.line.unwrap_or(1), &finding.path);
    let place = match &finding.file {
        None => format!("spec: {path}"),
        // One line of Rust builds many fields.
        Some(file) if file.ends_with(".rs") && !path.is_empty() => format!("{file}:{line}: {path}"),
        Some(file) => format!("{file}:{line}"),
    };
    let colon = if finding.object.is_empty() { "" } else { ": " };
    format!("  {place}: {}{colon}{}\n", finding.object, finding.message)
}

pub fn sarif(findings: &[Finding]) -> Value {
    let rule = |rule: &&rules::Rule| {
        json!({
            "id": rule.name,
            "shortDescription": {"text": rule.about},
            "help": {"text": rule.remedy},
            "defaultConfiguration": {"level": rule.severity},
        })
    };
    let result = |finding: &Finding| {
        let uri =
            |file: &String| file.trim_start_matches("./").replace('\\', "/").replace('%', "%25").replace(' ', "%20");
        let location = |file| {
            json!({
                "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": finding.line}},
            })
        };
        json!({
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": format!("{} {}", finding.object, finding.message).trim()},
            "locations": Vec::from_iter(finding.file.iter().map(location)),
            "suppressions": Vec::from_iter(finding.allowed.iter().map(|reason| json!({
                "kind": "external",
                "justification": reason,
            }))),
        })
    };
    let driver = json!({
        "name": "dunnage",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules::ALL.iter().map(rule).collect::<Value>(),
    });
    json!({
        "version": "2.1.0",
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [{"tool": {"driver": driver}, "results": findings.iter().map(result).collect::<Value>()}],
    })
}
