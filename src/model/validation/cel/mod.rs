//! Whether the API server would compile a schema's CEL rules. Their cost is not estimated.

mod calls;
mod checker;
pub mod depth;
mod refusal;
mod types;

use std::collections::HashMap;

use kube::core::cel::cel::{IdedExpr, parser::Parser};

use self::{checker::Checker, refusal::Refusal, types::Type};
use super::{Node, field_path, position::Position};
use crate::object::schema::{Schema, Validation};

const REASONS: [&str; 4] = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

/// Expressions, or why each cannot be judged.
#[derive(Default)]
pub struct Parsed(HashMap<String, Result<IdedExpr, Refusal>>);

impl Parsed {
    fn parse(&mut self, source: &str) -> Result<&IdedExpr, Refusal> {
        self.0.entry(source.to_owned()).or_insert_with(|| parse(source)).as_ref().map_err(Refusal::clone)
    }
}

fn parse(source: &str) -> Result<IdedExpr, Refusal> {
    if depth::is_too_deep(source) {
        return Err(Refusal::BeyondUs);
    }
    Parser::new().enable_optional_syntax(true).parse(source).map_err(|errors| {
        // The grammar is the server's. The reading of strings and numbers is not, and fails on some that are valid.
        match errors.errors.iter().find(|error| !(error.msg.starts_with("invalid") && error.msg.contains(" literal"))) {
            Some(first) => format!(
                "it does not parse at column {}: {}",
                first.pos.1,
                first.msg.trim_start_matches("Syntax error: ")
            )
            .into(),
            None => Refusal::BeyondUs,
        }
    })
}

pub(super) fn check(schema: Schema, position: Position, parsed: &mut Parsed, node: &mut Node) {
    for (index, validation) in schema.validations().into_iter().enumerate() {
        let pointer = format!("{}/x-kubernetes-validations/{index}", node.pointer);
        let node = &mut Node { pointer: &pointer, faults: node.faults };
        check_wording(validation, schema, node);
        let Some(own) = Type::of(schema, position.is_root) else {
            return node.add("", "CEL cannot see a value without a type, so a rule cannot stand here");
        };
        let mut checker = Checker::new(own, validation.has_optional_old_self());
        match parsed.parse(validation.rule()).and_then(|rule| checker.expect(rule, &Type::Bool)) {
            Err(refusal) => refusal.report("rule", node),
            Ok(()) => node.forbid(
                checker.uses_old_self && position.lacks_old_value,
                "rule",
                "`oldSelf` is known under a list only if that has the list type map",
            ),
        }
        let is_needless = !validation.optional_old_self().is_null() && !validation.rule().contains("oldSelf");
        node.forbid(is_needless, "optionalOldSelf", "the rule does not use `oldSelf`");
        if let Some(source) = validation.message_expression()
            && let Err(refusal) = parsed.parse(source).and_then(|message| checker.expect(message, &Type::String))
        {
            refusal.report("messageExpression", node);
        }
    }
}

fn check_wording(validation: Validation, schema: Schema, node: &mut Node) {
    let has_lines = |text: &str| text.trim().contains(['\n', '\r']);
    match validation.message() {
        Some(message) => node.forbid(
            message.trim().is_empty() || has_lines(message),
            "message",
            "the message must be one line of text",
        ),
        None => node.forbid(has_lines(validation.rule()), "", "a rule of several lines needs a `message`"),
    }
    if validation.reason().is_some_and(|reason| !REASONS.contains(&reason)) {
        node.add("reason", &format!("the reason must be one of {}", REASONS.join(", ")));
    }
    if let Some(path) = validation.field_path().filter(|path| field_path::follow(schema, path).is_none()) {
        node.add("fieldPath", &format!("`{path}` must lead from here to a field, like `.a.b` or `.a['b']`"));
    }
}
