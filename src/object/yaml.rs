//! YAML as kubectl and Helm read it. JSON is a subset, so it takes the same road.

use std::{cell::Cell, path::Path, rc::Rc};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, ExternalMessageSource, budget::BudgetBreach, granit_parser::ErrorKind};

use super::{
    json::Json,
    limits::{self, Allowance, Limit},
    redact,
};
pub use super::{
    yaml_lines::Lines,
    yaml_writer::{as_json, write, write_stream},
};

/// For a file that is an input of its own.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_within(path, &Allowance::default())
}

pub fn read_text_within(path: &Path, allowance: &Allowance) -> Result<String> {
    as_text(limits::read_file(path, allowance)?, &path.display().to_string())
}

pub fn read_stdin() -> Result<String> {
    as_text(limits::read(std::io::stdin(), "stdin", &Allowance::default())?, "stdin")
}

fn as_text(bytes: Vec<u8>, name: &str) -> Result<String> {
    let text = String::from_utf8(bytes).map_err(|error| anyhow!("{name} is not UTF-8 ({error}): save it as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// The documents of a stream, without the empty ones.
pub fn parse(text: &str, name: &str) -> Result<Vec<Value>> {
    parse_within(text, name, &Allowance::default())
}

pub fn parse_within(text: &str, name: &str, allowance: &Allowance) -> Result<Vec<Value>> {
    parse_with(text, name, DuplicateKeyPolicy::Error, allowance)
}

/// The objects that Helm rendered. It lets the last of two equal keys win, and real charts rely on that.
pub fn parse_rendered(text: &str) -> Result<Vec<Value>> {
    let open_list = |mut object: Value| match object.kind().ends_with("List") && object["items"].is_array() {
        true => object.take_key("items").list().to_vec(),
        false => vec![object],
    };
    let documents = parse_with(text, "Helm's output", DuplicateKeyPolicy::LastWins, &Allowance::default())?;
    Ok(documents.into_iter().flat_map(open_list).filter(|object| !object.kind().is_empty()).collect())
}

/// A chart's `values.yaml`, as Helm reads it.
pub fn parse_values(content: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(content);
    let mut values = Value::Object(Default::default());
    for document in parse_with(&text, "values.yaml", DuplicateKeyPolicy::LastWins, &Allowance::default())? {
        super::json::merge(&mut values, &document);
    }
    Ok(values)
}

fn parse_with(text: &str, name: &str, duplicate_keys: DuplicateKeyPolicy, allowance: &Allowance) -> Result<Vec<Value>> {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = limits::DEPTH;
    budget.max_nodes = allowance.nodes_left();
    budget.max_total_scalar_bytes = allowance.expanded_left();
    budget.max_recorded_anchor_bytes = limits::BYTES;
    budget.max_recorded_anchor_events = limits::ALIAS_NODES;
    // The other limits bound the events.
    budget.max_events = usize::MAX;
    budget.max_documents = limits::DOCUMENTS;
    (budget.max_aliases, budget.max_anchors) = (limits::ALIASES, limits::ALIASES);
    budget.max_merge_keys = limits::MERGE_KEYS;
    budget.enforce_alias_anchor_ratio = false;
    let spent = Rc::new(Cell::new((0, 0)));
    let counter = spent.clone();
    let mut options = serde_saphyr::Options::default()
        .with_budget_report(move |report| counter.set((report.nodes, report.total_scalar_bytes)));
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = limits::ALIAS_NODES;
    options.legacy_octal_numbers = true;
    options.duplicate_keys = duplicate_keys;
    // A snippet could show a Secret's value.
    options.with_snippet = false;
    let parsed = serde_saphyr::from_multiple_with_options(text, options);
    let mut documents: Vec<Value> = parsed.map_err(|error| explain(&error, text, name))?;
    let (nodes, bytes) = spent.get();
    allowance.take_parsed(nodes, bytes).with_context(|| name.to_owned())?;
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(make_whole_floats_integers);
    Ok(documents)
}

fn limit_passed(error: &Error) -> Option<Limit> {
    match error {
        Error::AliasError { error, .. } => limit_passed(error),
        Error::AliasReplayLimitExceeded { .. } => Some(Limit::AliasNodes),
        Error::ExternalMessage { source, .. } => match source.as_ref() {
            ExternalMessageSource::Parser(scan) if *scan.kind() == ErrorKind::RecursionLimitExceeded => {
                Some(Limit::Depth)
            }
            _ => None,
        },
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Aliases { .. } => Some(Limit::Aliases),
            BudgetBreach::Anchors { .. } => Some(Limit::Anchors),
            BudgetBreach::Depth { .. } => Some(Limit::Depth),
            BudgetBreach::Documents { .. } => Some(Limit::Documents),
            BudgetBreach::MergeKeys { .. } => Some(Limit::MergeKeys),
            BudgetBreach::Nodes { .. } => Some(Limit::Nodes),
            BudgetBreach::RecordedAnchorEvents { .. } => Some(Limit::AliasNodes),
            BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => Some(Limit::Bytes),
            _ => None,
        },
        _ => None,
    }
}

fn explain(error: &Error, text: &str, name: &str) -> anyhow::Error {
    let line = error.location().map_or(1, |location| location.line() as usize).max(1);
    if let Some(limit) = limit_passed(error) {
        return anyhow::Error::new(limit).context(format!("{name}:{line}"));
    }
    let cause = redact::message(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
    let tabbed = text.lines().nth(line - 1).is_some_and(|line| line.trim_start_matches(' ').starts_with('\t'));
    let mut near = text.lines().take(line).skip(line.saturating_sub(2));
    let remedy = if text.lines().nth(line - 1).is_some_and(|line| line.starts_with("```")) {
        "This line is a Markdown fence: remove it."
    } else if near.any(|line| line.contains('\u{a0}')) {
        "This line or the one before has a no-break space, as from a web page: use a plain one."
    } else if tabbed {
        "This line is indented with a tab: use spaces."
    } else if cause.contains("not a finite number") {
        "Put it in quotes."
    } else if cause.contains("duplicate") {
        "Keep one of the two."
    } else {
        "Fix the YAML there."
    };
    anyhow!("{name}:{line}: {cause}. {remedy}")
}

/// kubectl reads `1e3` and `2.0` as integers.
fn make_whole_floats_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                *value = Value::from(float as i64);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole_floats_integers),
        Value::Object(entries) => entries.values_mut().for_each(make_whole_floats_integers),
        _ => {}
    }
}

/// A Kubernetes object, and where in its stream it stands.
pub struct Found {
    pub object: Value,
    pub document: usize,
    pub pointer: String,
}

/// The objects in the documents that `text` was parsed to, with each `List` opened.
pub fn objects_among(documents: Vec<Value>, text: &str, name: &str) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for (document, mut object) in documents.into_iter().enumerate() {
        let is_list = object.kind().ends_with("List") && object.get("items").is_some();
        let (prefix, items) = if is_list { ("/items", object.take_key("items")) } else { ("", object) };
        match items {
            Value::Array(items) => {
                let locate = |(index, object)| Found { object, document, pointer: format!("{prefix}/{index}") };
                found.extend(items.into_iter().enumerate().map(locate));
            }
            Value::Null => {}
            object => found.push(Found { object, document, pointer: String::new() }),
        }
    }
    for Found { object, document, pointer } in &found {
        ensure!(
            !object.kind().is_empty() && !object["apiVersion"].text().is_empty(),
            "{name}:{}: this is not a Kubernetes object: give it an apiVersion and a kind, or remove it",
            Lines::of(text).find(*document, pointer)
        );
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_mean_what_kubectl_takes_them_to_mean() {
        let read = parse("a: [on, No, y, 0755, 1e3, 1_000, =, '0755', 2024-01-01, 1:30]", "test").unwrap();
        assert_eq!(read[0]["a"], json!([true, false, true, 493, 1000, 1000, "=", "0755", "2024-01-01", "1:30"]));
    }

    #[test]
    fn lines_skip_empty_documents() {
        let text = "---\n# nothing\n---\na: 1\n---\nb:\n  - x: 1\n  - x: 2\n    y: 3\n";
        let lines = Lines::of(text);
        assert_eq!(lines.find(1, "/b/1/y"), 9);
        assert_eq!(lines.find(1, "/b/1/absent"), 8);
        assert_eq!(lines.find(0, "/a"), 4);
    }

    #[test]
    fn ambiguous_or_huge_input_is_refused_with_line_and_cause() {
        let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
        for (text, expected) in [
            ("a: 1\na: 2\n".to_owned(), "f:2: duplicate"),
            ("a:\n\tb: 1\n".to_owned(), "use spaces"),
            (format!("a0: &a0 x\n{bomb}"), "limit of 1000000 nodes"),
            ("[".repeat(5000), "limit of 100 levels"),
            ("- ".repeat(101), "limit of 100 levels"),
            (format!("- &a x\n{}", "- *a\n".repeat(50_001)), "limit of 50000 aliases"),
            ((0..50_001).map(|number| format!("- &a{number} x\n")).collect(), "limit of 50000 anchors"),
            (format!("- &a {{k: v}}\n{}", "- {<<: *a}\n".repeat(10_001)), "limit of 10000 merge keys"),
            ("---\nx\n".repeat(100_001), "f:200001: this is past the limit of 100000 documents"),
        ] {
            let message = format!("{:#}", parse(&text, "f").unwrap_err());
            assert!(message.contains(expected), "{message}");
        }
    }
}
