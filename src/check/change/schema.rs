//! Whether everything that fits one schema also fits another, and is kept whole by it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Change, Impact, branches,
    slot::{PRESERVES, Slot, admits, prunes},
};
use crate::{
    model::validation::resource::survives_default,
    object::{
        json::Json,
        schema::{Schema, Validation},
    },
};

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// The changes from one `openAPIV3Schema` to another, named as fields of `version`.
pub fn compare(version: &str, old: Schema, new: Schema) -> Vec<Change> {
    let mut walk = Walk { version, is_watched_from_above: false, changes: Vec::new() };
    walk.schema(old, new, "");
    walk.changes
}

/// The one type of value that a keyword says something of.
fn subject(keyword: &str) -> Option<&'static str> {
    match keyword {
        "pattern" | "minLength" | "maxLength" => Some("string"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Some("integer"),
        _ => None,
    }
}

fn loses_a_type(old: Schema, new: Schema) -> bool {
    let all = ["object", "array", "string", "integer", "number", "boolean"];
    all.into_iter().any(|one| admits(old, one) && !admits(new, one))
}

/// But for those inside a string, which are part of it.
fn with_single_spaces(rule: &str) -> String {
    let (mut text, mut quote, mut is_escaped) = (String::new(), None, false);
    for letter in rule.trim().chars() {
        match quote {
            None if letter.is_whitespace() => {
                text.extend((!text.ends_with(' ')).then_some(' '));
                continue;
            }
            None if matches!(letter, '\'' | '"') => quote = Some(letter),
            Some(open) if letter == open && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
        text.push(letter);
    }
    text
}

fn cel_rules(schema: Schema) -> BTreeSet<(String, bool)> {
    let essence = |rule: Validation| {
        // With `optionalOldSelf`, a rule on updates also runs where there was no value.
        (with_single_spaces(rule.rule()), rule.has_optional_old_self())
    };
    schema.validations().into_iter().map(essence).collect()
}

fn shown(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.to_string().chars().take(80).collect() }
}

struct Walk<'a> {
    version: &'a str,
    /// Whether an outer schema has rules for what is in here.
    is_watched_from_above: bool,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn note(&mut self, impact: Impact, path: &str, what: impl Into<String>) {
        let field = format!("{} {}", self.version, path.trim_start_matches('.'));
        self.changes.push(Change { impact, field: Some(field.trim_end().into()), what: what.into() });
    }

    fn schema(&mut self, old: Schema, new: Schema, path: &str) {
        if old.0 == new.0 {
            return;
        }
        self.keywords(old, new, path);
        self.constraints(old, new, path);
        self.new_defaults(old, new, path);
        let outer = self.is_watched_from_above;
        self.is_watched_from_above |= branches::reach_inside(new);
        if admits(old, "object") && admits(new, "object") {
            self.fields(old, new, path);
        }
        if admits(old, "array") && admits(new, "array") {
            self.slot(Slot::items(old), Slot::items(new), &format!("{path}[]"));
        }
        self.is_watched_from_above = outer;
    }

    fn new_defaults(&mut self, old: Schema, new: Schema, path: &str) {
        for (name, field) in
            new.properties().entries().filter(|(name, field)| !Schema(field).default().is_null() && prunes(old, name))
        {
            if self.is_watched_from_above || branches::mind_a_further_field(new, name) {
                let what = "its default adds it to every resource, which the rules around it may then reject";
                self.note(Impact::Breaking, &format!("{path}.{name}"), what);
            } else if !survives_default(Schema(field)) {
                self.note(
                    Impact::Breaking,
                    &format!("{path}.{name}"),
                    "its default does not fit it, and reaches every resource",
                );
            }
        }
    }

    fn fields(&mut self, old: Schema, new: Schema, path: &str) {
        let declared = old.property_names().chain(new.property_names());
        let names: BTreeSet<_> = declared.chain(["apiVersion", "kind", "metadata"]).collect();
        let is_root = path.is_empty();
        let is_resource = is_root || old.is_embedded_resource();
        for name in names {
            if is_resource || old.property(name).is_some() || new.property(name).is_some() {
                self.slot(Slot::field(old, name, is_root), Slot::field(new, name, is_root), &format!("{path}.{name}"));
            }
        }
        self.slot(Slot::other_fields(old), Slot::other_fields(new), &format!("{path}.*"));
    }

    fn slot(&mut self, old: Slot, new: Slot, path: &str) {
        match (old, new) {
            (Slot::Pruned, _) | (_, Slot::Unknown) => {}
            (Slot::Declared(_), Slot::Pruned) => self.note(Impact::Breaking, path, "the field is removed"),
            (Slot::Unknown, Slot::Pruned) => self.note(Impact::Breaking, path, "unknown fields are no longer kept"),
            (Slot::Declared(old), Slot::Declared(new)) => self.schema(Schema(&old), Schema(&new), path),
            (Slot::Unknown, Slot::Declared(new)) => {
                let mut inner = Walk { changes: Vec::new(), ..*self };
                inner.schema(Schema(&json!({PRESERVES: true})), Schema(&new), path);
                if inner.changes.iter().any(|change| change.impact > Impact::Harmless) {
                    let what = "any value was kept here as an unknown field, and the new schema rejects or prunes some";
                    self.note(Impact::Breaking, path, what);
                }
            }
        }
    }

    fn constraints(&mut self, old: Schema, new: Schema, path: &str) {
        let allowed = new.allowed_values();
        for value in old.allowed_values().into_iter().filter(|value| !allowed.is_empty() && !allowed.contains(value)) {
            self.note(Impact::Breaking, path, format!("the value {value} is no longer allowed"));
        }
        for name in new.required().into_iter().filter(|name| !old.required().contains(name)) {
            // The API server fills in a default before it validates.
            let has_default = new.property(name).is_some_and(|field| !field.default().is_null());
            let impact = if has_default { Impact::Harmless } else { Impact::Breaking };
            self.note(impact, &format!("{path}.{name}"), "it is now required");
        }
        for (rule, _) in cel_rules(new).difference(&cel_rules(old)) {
            self.note(Impact::Breaking, path, format!("it has the new rule `{rule}`"));
        }
    }

    fn keywords(&mut self, old: Schema, new: Schema, path: &str) {
        let keywords: BTreeSet<_> =
            old.0.entries().chain(new.0.entries()).map(|(keyword, _)| keyword.as_str()).collect();
        for keyword in keywords.into_iter().filter(|keyword| old.0[keyword] != new.0[keyword]) {
            let (before, after) = (&old.0[keyword], &new.0[keyword]);
            let breaks = match keyword {
                _ if subject(keyword).is_some_and(|subject| !admits(old, subject)) => false,
                "type" | INT_OR_STRING => loses_a_type(old, new),
                "default" => true,
                "oneOf" | "anyOf" | "allOf" => !branches::only_loosen(keyword, old, new),
                "pattern" | "not" | "multipleOf" => !after.is_null(),
                "format" => !after.is_null() && *after != "int64",
                "enum" if before.is_blank() => !after.is_blank(),
                "nullable" => *before == true,
                // An embedded resource must have an apiVersion and a kind, and its metadata is pruned.
                "exclusiveMinimum" | "exclusiveMaximum" | "uniqueItems" | EMBEDDED => *after == true,
                "x-kubernetes-list-type" => *after == "set" || *after == "map",
                "x-kubernetes-list-map-keys" => !before.is_null() && !after.is_null(),
                "minimum" => after.as_f64() > before.as_f64(),
                "minLength" | "minItems" | "minProperties" => {
                    after.as_u64().unwrap_or(0) > before.as_u64().unwrap_or(0)
                }
                "maximum" | "maxLength" | "maxItems" | "maxProperties" => {
                    after.as_f64().is_some_and(|after| before.as_f64().is_none_or(|before| after < before))
                }
                "description" => {
                    self.note(Impact::Harmless, path, "the description changes");
                    continue;
                }
                _ => continue,
            };
            let impact = if breaks { Impact::Breaking } else { Impact::Harmless };
            self.note(impact, path, format!("{keyword} changes from {} to {}", shown(before), shown(after)));
        }
    }
}
