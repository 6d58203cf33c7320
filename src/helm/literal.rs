//! An author's data inside a Helm template. Only placeholders become expressions; all other text stays text.

use anyhow::Result;
use serde_json::Value;

use crate::{
    data::{
        json::{Json, Labels, visit_texts},
        yaml,
    },
    model::placeholder::{self, Part},
};

/// Helm deletes this from whatever a template gives.
const NO_VALUE: &str = "<no value>";

/// Writes for the chart whose helpers have this prefix.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub chart: &'a str,
}

fn is_odd(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A string that Go and YAML both read as `text`.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        _ if is_odd(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>()).replace(NO_VALUE, "\\u003cno value>")
}

/// Template source that gives `text`.
pub fn verbatim(text: &str) -> String {
    text.replace("{{", r#"{{ "{{" }}"#)
}

/// JSON that survives Helm's reading as YAML.
pub fn compact_json(value: &Value) -> String {
    let json = value.to_string().replace(NO_VALUE, "\\u003cno value>");
    if !json.contains(is_odd) {
        return json;
    }
    json.chars().map(|c| if is_odd(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

impl Writer<'_> {
    /// A Go template expression for a string that may hold placeholders.
    pub fn expression(self, text: &str) -> String {
        let chart = self.chart;
        let operand = |part| match part {
            Part::Text(text) | Part::Unknown(text) => quoted(text),
            Part::Namespace => "$.Release.Namespace".to_owned(),
            Part::Release => "$.Release.Name".to_owned(),
            Part::Fullname => format!(r#"(include "{chart}.fullname" $)"#),
            Part::Clustername => format!(r#"(include "{chart}.clustername" $)"#),
            Part::ServiceAccount(workload) => format!(r#"(include "{chart}.{workload}.serviceAccount" $)"#),
            Part::Value(name) => format!(r#"(include "{chart}.plain" $.Values.{name})"#),
        };
        match placeholder::parts(text).into_iter().map(operand).collect::<Vec<_>>().as_slice() {
            [] => quoted(""),
            [only] => only.clone(),
            several => format!("(print {})", several.join(" ")),
        }
    }

    /// A `dict` expression and a space, or nothing if there are no entries: an optional operand of `list`.
    pub fn dict(self, entries: &Labels) -> String {
        let pairs: String =
            entries.iter().map(|(key, value)| format!(" {} {}", quoted(key), self.expression(value))).collect();
        if pairs.is_empty() { pairs } else { format!("(dict{pairs}) ") }
    }

    /// Indented YAML without a last newline, or nothing for a blank value.
    pub fn yaml(self, value: &Value, indent: usize) -> Result<String> {
        self.write(value, indent, true)
    }

    /// The same for data in which placeholders mean nothing.
    pub fn plain_yaml(self, value: &Value, indent: usize) -> Result<String> {
        self.write(value, indent, false)
    }

    fn write(self, value: &Value, indent: usize, placeholders: bool) -> Result<String> {
        if value.is_blank() {
            return Ok(String::new());
        }
        let source = value.to_string();
        let token =
            (0..).map(|salt| format!("dunnage{salt}token")).find(|token| !source.contains(token)).unwrap_or_default();
        let mut value = value.clone();
        let mut left = 0;
        visit_texts(&mut value, "", &mut |_, _| left += 1);
        let mut replacements = Vec::new();
        visit_texts(&mut value, "", &mut |text, _| {
            left -= 1;
            // The template's next action trims the white space that a last block scalar ends with.
            let fragile = text.contains(NO_VALUE)
                || text.contains(|c| c != '\n' && is_odd(c))
                || text.starts_with(char::is_whitespace)
                || text.contains(" \n")
                || text.strip_suffix('\n').filter(|_| left > 0).unwrap_or(text).ends_with(char::is_whitespace);
            let replacement = if placeholders && placeholder::occurs_in(text) {
                format!(r#"{{{{ include "{}.text" {} }}}}"#, self.chart, self.expression(text))
            } else if fragile {
                verbatim(&quoted(text))
            } else {
                return;
            };
            replacements.push(replacement);
            text.clone_from(&token);
        });
        let written = verbatim(&yaml::write(&value)?);
        let mut replacements = replacements.iter().map(String::as_str);
        let whole: String =
            written.split(&token).flat_map(|piece| [piece, replacements.next().unwrap_or_default()]).collect();
        let margin = " ".repeat(indent);
        let indented = |line: &str| if line.is_empty() { String::new() } else { format!("{margin}{line}") };
        Ok(whole.lines().map(indented).collect::<Vec<_>>().join("\n"))
    }
}
