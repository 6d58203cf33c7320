//! An author's data inside a Helm template. Only placeholders become expressions; all other text stays text.

use anyhow::Result;
use serde_json::Value;

use super::{condition::Condition, index::Index, splice};
use crate::{
    model::{Model, placeholder, placeholder::Part},
    object::{
        json::{Json, Labels},
        yaml_writer,
    },
};

/// Helm deletes this from whatever a template gives.
const NO_VALUE: &str = "<no value>";

/// Writes for the chart whose helpers have this prefix.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub chart: &'a str,
    pub model: &'a Model,
    pub index: &'a Index<'a>,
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
    let json = yaml_writer::as_json(value);
    if json.contains(NO_VALUE) { json.replace(NO_VALUE, "\\u003cno value>") } else { json }
}

impl Writer<'_> {
    /// A Go template expression for a string that may hold placeholders.
    pub fn expression(self, text: &str) -> String {
        match placeholder::parts(text).into_iter().filter_map(|part| self.operand(part)).collect::<Vec<_>>().as_slice()
        {
            [] => quoted(""),
            [only] => only.clone(),
            several => format!("(print {})", several.join(" ")),
        }
    }

    /// `None` for a part that gives no text.
    pub fn operand(self, part: Part) -> Option<String> {
        let chart = self.chart;
        Some(match part {
            Part::When(_) | Part::Typed => return None,
            Part::Text(text) => quoted(text),
            Part::Unknown(name) => splice::expression_in(name).unwrap_or_else(|| quoted(name)),
            Part::Namespace => "$.Release.Namespace".to_owned(),
            Part::Release => "$.Release.Name".to_owned(),
            Part::Cut(cut @ placeholder::Cut { suffix, limit, .. }) => {
                format!(r#"(print {} "{suffix}" | trunc {limit} | trimSuffix "-")"#, self.operand(cut.stem())?)
            }
            Part::Version => quoted(&self.model.spec.version),
            Part::Image => format!(r#"(include "{chart}.operatorImage" $)"#),
            Part::Fullname => format!(r#"(include "{chart}.fullname" $)"#),
            Part::Clustername => format!(r#"(include "{chart}.clustername" $)"#),
            Part::ServiceAccount(workload) => format!(r#"(include "{chart}.{workload}.serviceAccount" $)"#),
            Part::Value(name) | Part::TextValue(name) | Part::Optional(name) => self.value_as_text(name),
            Part::EncodedValue(name) => format!("(b64enc {})", self.value_as_text(name)),
            Part::Each(_) => format!(r#"(include "{chart}.plain" $element)"#),
        })
    }

    /// The action that gives a field with placeholders.
    fn field(self, text: &str) -> String {
        let chart = self.chart;
        let (subject, types) = match placeholder::whole(text).filter(|_| text.starts_with(placeholder::TYPED)) {
            None => return format!(r#"{{{{ include "{chart}.text" {} }}}}"#, self.expression(text)),
            Some(Part::Value(name) | Part::Optional(name)) => {
                (self.demanded(name, self.value(name)), self.model.values.get(name).map(|value| value.types()))
            }
            Some(_) => ("$element".to_owned(), None),
        };
        match types.as_deref() {
            Some(["boolean" | "integer" | "number"]) => format!("{{{{ toJson {subject} }}}}"),
            _ => format!(r#"{{{{ include "{chart}.json" {subject} }}}}"#),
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
        if !placeholder::occurs_within(value) {
            return self.plain_yaml(value, indent);
        }
        self.write(&self.with_controls(value), indent, true)
    }

    /// The same for data in which placeholders mean nothing.
    pub fn plain_yaml(self, value: &Value, indent: usize) -> Result<String> {
        self.write(value, indent, false)
    }

    /// Each list item that a placeholder leaves out or repeats, within the actions that do so.
    fn with_controls(self, value: &Value) -> Value {
        let enclosed = |item: &Value| {
            let controls = placeholder::controls(item);
            let mut items = vec![self.with_controls(item)];
            if let Some(Part::Each(name)) = controls.iter().find(|part| matches!(part, Part::Each(_))) {
                let list = self.demanded(name, self.value(name));
                items = splice::enclose(&format!("range $element := {list}"), items);
            }
            Condition::all(controls.into_iter().filter_map(|part| self.presence(part))).enclose(items)
        };
        match value {
            Value::Array(items) => items.iter().flat_map(enclosed).collect(),
            Value::Object(entries) => {
                entries.iter().map(|(key, entry)| (key.clone(), self.with_controls(entry))).collect()
            }
            other => other.clone(),
        }
    }

    fn write(self, value: &Value, indent: usize, placeholders: bool) -> Result<String> {
        if value.is_blank() {
            return Ok(String::new());
        }
        // An action after a block scalar trims the white space that it ends with.
        let (last, has_actions) = (yaml_writer::last_text(value), placeholders && splice::occurs_within(value));
        let is_trimmed = |text: &str| text.ends_with('\n') && (has_actions || last == Some(text));
        let special = |text: &str, is_key: bool| {
            if placeholders && !is_key && placeholder::occurs_in(text) {
                Some(splice::marked(text).unwrap_or_else(|| self.field(text)))
            } else {
                (text.contains(NO_VALUE) || is_trimmed(text) || yaml_writer::is_delicate(text, is_key))
                    .then(|| verbatim(&quoted(text)))
            }
        };
        let whole = yaml_writer::write_with(value, special, |written| verbatim(&written))?;
        let margin = " ".repeat(indent);
        let indented = |line: &str| match line {
            "" => String::new(),
            _ if has_actions => splice::unfold(format!("{margin}{line}")),
            _ => format!("{margin}{line}"),
        };
        Ok(whole.lines().map(indented).collect::<Vec<_>>().join("\n"))
    }
}
