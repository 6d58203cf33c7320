//! YAML as kubectl and Helm read it. JSON is a subset, so it takes the same road.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use super::{json::Json, redact};
pub use super::{
    yaml_lines::line_of,
    yaml_writer::{write, write_stream},
};

const MAX_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 5_000_000;
const MAX_ALIAS_EVENTS: usize = 1_000_000;

pub fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    read_limited(std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?, &name)
}

pub fn read_limited(reader: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is larger than the limit of {} MiB: split it", MAX_BYTES >> 20);
    let text = String::from_utf8(bytes).map_err(|error| anyhow!("{name} is not UTF-8 ({error}): save it as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// The documents of a stream, without the empty ones.
pub fn parse(text: &str, name: &str) -> Result<Vec<Value>> {
    parse_with(text, name, DuplicateKeyPolicy::Error)
}

/// The objects that Helm rendered. It lets the last of two equal keys win, and real charts rely on that.
pub fn parse_rendered(text: &str) -> Result<Vec<Value>> {
    let open_list = |mut object: Value| match object.kind().ends_with("List") && object["items"].is_array() {
        true => object.take_key("items").list().to_vec(),
        false => vec![object],
    };
    let documents = parse_with(text, "Helm's output", DuplicateKeyPolicy::LastWins)?;
    Ok(documents.into_iter().flat_map(open_list).filter(|object| !object.kind().is_empty()).collect())
}

/// A chart's `values.yaml`, in which Helm lets the last of two equal keys win too.
pub fn parse_values(text: &str) -> Result<Value> {
    Ok(parse_with(text, "values.yaml", DuplicateKeyPolicy::LastWins)?.into_iter().next().unwrap_or_default())
}

fn parse_with(text: &str, name: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Vec<Value>> {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_nodes = MAX_NODES;
    budget.max_events = 2 * MAX_NODES;
    budget.max_documents = 100_000;
    budget.enforce_alias_anchor_ratio = false;
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MAX_ALIAS_EVENTS;
    options.legacy_octal_numbers = true;
    options.duplicate_keys = duplicate_keys;
    // A snippet could show a Secret's value.
    options.with_snippet = false;
    let mut documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| explain(&error, text, name))?;
    documents.retain(|document| !document.is_null());
    documents.iter_mut().for_each(make_whole_floats_integers);
    Ok(documents)
}

fn explain(error: &serde_saphyr::Error, text: &str, name: &str) -> anyhow::Error {
    let line = error.location().map_or(1, |location| location.line() as usize).max(1);
    let cause = redact::message(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
    let tabbed = text.lines().nth(line - 1).is_some_and(|line| line.trim_start_matches(' ').starts_with('\t'));
    let mut near = text.lines().take(line).skip(line.saturating_sub(2));
    let remedy = if text.lines().nth(line - 1).is_some_and(|line| line.starts_with("```")) {
        "This line is a Markdown fence: remove it.".to_owned()
    } else if near.any(|line| line.contains('\u{a0}')) {
        "This line or the one before has a no-break space, as from a web page: use a plain one.".to_owned()
    } else if tabbed {
        "This line is indented with a tab: use spaces.".to_owned()
    } else if cause.contains("not a finite number") {
        "Put it in quotes.".to_owned()
    } else if cause.contains("duplicate") {
        "Keep one of the two.".to_owned()
    } else if ["limit", "budget", "too "].iter().any(|word| cause.contains(word)) {
        format!("The limits are {MAX_DEPTH} levels, {MAX_NODES} nodes and {MAX_ALIAS_EVENTS} nodes from aliases.")
    } else {
        "Fix the YAML there.".to_owned()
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

/// The objects of a stream, with each `List` opened.
pub fn parse_objects(text: &str, name: &str) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for (document, mut object) in parse(text, name)?.into_iter().enumerate() {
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
            line_of(text, *document, pointer)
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
        assert_eq!(line_of(text, 1, "/b/1/y"), 9);
        assert_eq!(line_of(text, 1, "/b/1/absent"), 8);
        assert_eq!(line_of(text, 0, "/a"), 4);
    }

    #[test]
    fn ambiguous_or_huge_input_is_refused_with_line_and_cause() {
        let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
        for (text, expected) in [
            ("a: 1\na: 2\n".to_owned(), "f:2: duplicate"),
            ("a:\n\tb: 1\n".to_owned(), "use spaces"),
            (format!("a0: &a0 x\n{bomb}"), "The limits are"),
            ("[".repeat(5000), "The limits are"),
        ] {
            let message = parse(&text, "f").unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
