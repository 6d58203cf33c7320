//! An author's data inside a Helm template. Only placeholders become expressions; all other text stays text.

use anyhow::Result;
use serde_json::Value;

use crate::{
    model::{placeholder, placeholder::Part, values::is_required},
    object::{
        json::{Json, Labels},
        yaml_writer,
        yaml_writer::is_odd,
    },
};

/// Helm deletes this from whatever a template gives.
const NO_VALUE: &str = "<no value>";

/// Writes for the chart whose helpers have this prefix.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub chart: &'a str,
    /// The author's, by name.
    pub values: &'a serde_json::Map<String, Value>,
}

/// A string that Go and YAML both read as `text`.
pub fn quoted(text: &str) -> String {
    yaml_writer::quoted(text).replace(NO_VALUE, "\\u003cno value>")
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
            Part::Value(name) => self.value(name),
            Part::EncodedValue(name) => format!("(b64enc {})", self.value(name)),
        };
        match placeholder::parts(text).into_iter().map(operand).collect::<Vec<_>>().as_slice() {
            [] => quoted(""),
            [only] => only.clone(),
            several => format!("(print {})", several.join(" ")),
        }
    }

    /// An author's value as text. A required one is demanded where it is used, so not by what is switched off.
    fn value(self, name: &str) -> String {
        let plain = format!(r#"(include "{}.plain" $.Values.{name})"#, self.chart);
        let Some(schema) = self.values.get(name).filter(|schema| is_required(schema)) else { return plain };
        let message = format!(
            "The value {name} is required: give it with --set-string or --values. {}",
            schema["description"].text()
        );
        format!("(required {} {plain})", quoted(message.trim_end()))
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
        // An action after a block scalar trims the white space that it ends with.
        let last = yaml_writer::last_text(value).filter(|text| text.ends_with('\n'));
        let special = |text: &str, is_key: bool| {
            if placeholders && !is_key && placeholder::occurs_in(text) {
                Some(format!(r#"{{{{ include "{}.text" {} }}}}"#, self.chart, self.expression(text)))
            } else {
                (text.contains(NO_VALUE) || last == Some(text) || yaml_writer::is_delicate(text, is_key))
                    .then(|| verbatim(&quoted(text)))
            }
        };
        let whole = yaml_writer::write_with(value, special, verbatim)?;
        let margin = " ".repeat(indent);
        let indented = |line: &str| if line.is_empty() { String::new() } else { format!("{margin}{line}") };
        Ok(whole.lines().map(indented).collect::<Vec<_>>().join("\n"))
    }
}
