//! When a part of a chart is there.

use serde::Serialize;
use serde_json::Value;

use super::splice;

/// An operand of `if`, or `None` for what always holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Condition(pub Option<String>);

impl Condition {
    pub fn of(operand: impl Into<String>) -> Self {
        Self(Some(operand.into()))
    }

    /// These list items, there only while it holds.
    pub fn enclose(&self, items: Vec<Value>) -> Vec<Value> {
        match &self.0 {
            Some(operand) => splice::enclose(&format!("if {operand}"), items),
            None => items,
        }
    }

    /// The same for lines of a template, each of which starts with its line break.
    pub fn enclose_lines(&self, lines: &str) -> String {
        match &self.0 {
            Some(operand) => format!("\n{{{{- if {operand} }}}}{lines}\n{{{{- end }}}}"),
            None => lines.to_owned(),
        }
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::join("and", conditions.into_iter().filter_map(|condition| condition.0).collect())
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        match conditions.into_iter().map(|condition| condition.0).collect::<Option<Vec<_>>>() {
            None => Self(None),
            Some(operands) if operands.is_empty() => Self::of("false"),
            Some(operands) => Self::join("or", operands),
        }
    }

    fn join(function: &str, operands: Vec<String>) -> Self {
        let mut distinct = Vec::new();
        for operand in operands {
            if !distinct.contains(&operand) {
                distinct.push(operand);
            }
        }
        if distinct.len() > 1 { Self::of(format!("({function} {})", distinct.join(" "))) } else { Self(distinct.pop()) }
    }
}
