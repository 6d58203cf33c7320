//! The CEL parser recurses, and overflows the stack on rules that the API server still takes.

use serde_json::Value;

use crate::object::{json::Json, schema::Schema};

const MOST_BRACKETS: usize = 12;
const MOST_CHOICES: usize = 30;
const LONGEST_CHAIN: usize = 80;

pub fn is_too_deep(source: &str) -> bool {
    let (mut depth, mut chains) = (0_usize, vec![0]);
    for letter in source.chars() {
        match letter {
            '(' | '[' | '{' => {
                chains[depth] += 1;
                depth += 1;
                chains.resize(depth, 0);
                chains.push(0);
            }
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            '&' | '|' | ',' => chains[depth] = 0,
            '.' | '+' | '-' | '*' | '/' | '%' | '!' | '<' | '>' | '=' => chains[depth] += 1,
            _ => {}
        }
        if depth > MOST_BRACKETS || chains[depth] > LONGEST_CHAIN {
            return true;
        }
    }
    source.matches('?').count() > MOST_CHOICES || source.matches(" in ").count() > LONGEST_CHAIN
}

/// Whether it has rules, and the parser can take them all.
pub fn has_rules_to_run(schema: &Value) -> bool {
    let mut sources = Vec::new();
    collect_sources(Schema(schema), &mut sources);
    !sources.is_empty() && !sources.into_iter().any(is_too_deep)
}

fn collect_sources<'a>(schema: Schema<'a>, sources: &mut Vec<&'a str>) {
    sources.extend(
        schema.validations().into_iter().flat_map(|rule| [Some(rule.rule()), rule.message_expression()]).flatten(),
    );
    let inner =
        schema.properties().entries().map(|(_, field)| field).chain([schema.items(), schema.additional_properties()]);
    for inner in inner.filter(|inner| inner.is_object()).map(Schema).chain(schema.branches().map(|(_, branch)| branch))
    {
        collect_sources(inner, sources);
    }
}
