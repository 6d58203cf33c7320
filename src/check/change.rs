//! Which differences between two versions of a CRD break its users.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::data::{json::Json, kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Harmless,
    /// Resources or clients that worked may stop working.
    Breaking,
    /// The API server refuses it: the CRD would have to be deleted, with its data.
    Impossible,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub impact: Impact,
    /// Such as `v1 spec.size`; empty for the CRD as a whole.
    pub field: String,
    pub what: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}{}", self.field, if self.field.is_empty() { "" } else { ": " }, self.what)
    }
}

pub fn compare(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut note = |impact, what| changes.push(Change { impact, field: String::new(), what });
    for (name, pointer) in [("scope", "/spec/scope"), ("kind", "/spec/names/kind")] {
        if let Some((before, after)) =
            old.pointer(pointer).zip(new.pointer(pointer)).filter(|(before, after)| before != after)
        {
            note(Impact::Impossible, format!("the {name} changes from {} to {}", before.text(), after.text()));
        }
    }
    for version in
        kinds::served_versions(old).filter(|version| !kinds::served_versions(new).any(|served| served == *version))
    {
        note(Impact::Breaking, format!("the version {version} is no longer served"));
    }
    // A live CRD says what is stored, and its resources can be migrated. A file cannot.
    let stored = kinds::storage_version(old);
    if old["status"]["storedVersions"].is_blank() && kinds::crd_version(new, stored).is_none() {
        note(Impact::Breaking, format!("the stored version {stored} is removed"));
    }
    for version in kinds::served_versions(old) {
        if let Some((before, after)) = kinds::crd_version(old, version).zip(kinds::crd_version(new, version)) {
            let mut walk = Walk { version, changes: &mut changes };
            walk.schema(&before["schema"]["openAPIV3Schema"], &after["schema"]["openAPIV3Schema"], "");
            for (name, _) in
                before["subresources"].entries().filter(|(name, _)| after["subresources"].get(name).is_none())
            {
                walk.note(Impact::Breaking, "", format!("the subresource {name} is removed"));
            }
        }
    }
    changes
}

struct Walk<'a> {
    version: &'a str,
    changes: &'a mut Vec<Change>,
}

fn shown(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.to_string().chars().take(80).collect() }
}

impl Walk<'_> {
    fn note(&mut self, impact: Impact, path: &str, what: String) {
        self.changes.push(Change {
            impact,
            field: format!("{} {}", self.version, path.trim_start_matches('.')).trim_end().into(),
            what,
        });
    }

    fn schema(&mut self, old: &Value, new: &Value, path: &str) {
        if old == new {
            return;
        }
        self.keywords(old, new, path);
        let listed = |schema: &'_ Value, keyword: &str| {
            schema[keyword].list().iter().map(Value::to_string).collect::<BTreeSet<_>>()
        };
        for value in listed(old, "enum").difference(&listed(new, "enum")).filter(|_| !new["enum"].is_blank()) {
            self.note(Impact::Breaking, path, format!("the value {value} is no longer allowed"));
        }
        for name in new["required"].texts().filter(|name| !old["required"].texts().any(|known| known == *name)) {
            // The API server fills in a default before it validates.
            let impact = if new["properties"][name]["default"].is_null() { Impact::Breaking } else { Impact::Harmless };
            self.note(impact, &format!("{path}.{name}"), "it is now required".into());
        }
        let rules = |schema: &'_ Value| {
            schema["x-kubernetes-validations"]
                .list()
                .iter()
                .map(|rule| rule["rule"].text().split_whitespace().collect::<Vec<_>>().join(" "))
                .collect::<BTreeSet<_>>()
        };
        for rule in rules(new).difference(&rules(old)) {
            self.note(Impact::Breaking, path, format!("it has the new rule `{rule}`"));
        }
        for (name, before) in old["properties"].entries() {
            let path = format!("{path}.{name}");
            match new["properties"].get(name).or(new.get("additionalProperties").filter(|schema| schema.is_object())) {
                Some(after) => self.schema(before, after, &path),
                None if new["x-kubernetes-preserve-unknown-fields"] == true => {}
                None => self.note(Impact::Breaking, &path, "the field is removed".into()),
            }
        }
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            match (old.get(keyword), new.get(keyword)) {
                (Some(before), Some(after)) => self.schema(before, after, &format!("{path}{step}")),
                (Some(_), None)
                    if old["type"] == new["type"] && new["x-kubernetes-preserve-unknown-fields"] != true =>
                {
                    self.note(Impact::Breaking, &format!("{path}{step}"), "the field is removed".into())
                }
                _ => {}
            }
        }
    }

    fn keywords(&mut self, old: &Value, new: &Value, path: &str) {
        let keywords: BTreeSet<_> = old.entries().chain(new.entries()).map(|(keyword, _)| keyword.as_str()).collect();
        for keyword in keywords.into_iter().filter(|keyword| old[keyword] != new[keyword]) {
            let (before, after) = (&old[keyword], &new[keyword]);
            let breaks = match keyword {
                "type" => {
                    !(after.is_null()
                        && (new["x-kubernetes-int-or-string"] == true
                            || new["x-kubernetes-preserve-unknown-fields"] == true))
                }
                "default" => true,
                "pattern" | "oneOf" | "anyOf" | "allOf" | "not" | "multipleOf" => !after.is_null(),
                "format" => !after.is_null() && *after != "int64",
                "enum" if before.is_blank() => !after.is_blank(),
                "nullable" | "x-kubernetes-preserve-unknown-fields" => *before == true,
                "exclusiveMinimum" | "exclusiveMaximum" | "uniqueItems" => *after == true,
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
                    self.note(Impact::Harmless, path, "the description changes".into());
                    continue;
                }
                _ => continue,
            };
            let impact = if breaks { Impact::Breaking } else { Impact::Harmless };
            self.note(impact, path, format!("{keyword} changes from {} to {}", shown(before), shown(after)));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn crd(field: &Value) -> Value {
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": field}}});
        json!({
            "spec": {
                "scope": "Namespaced",
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        })
    }

    fn worst(old: &Value, new: &Value) -> Impact {
        compare(old, new).iter().map(|change| change.impact).max().unwrap_or(Impact::Harmless)
    }

    #[test]
    fn tightening_breaks_and_loosening_does_not() {
        let mut pairs = vec![
            (json!({"properties": {"a": {}}}), json!({"properties": {}})),
            (json!({}), json!({"required": ["a"]})),
            (json!({}), json!({"pattern": "^a"})),
            (json!({"nullable": true}), json!({})),
            (json!({}), json!({"enum": ["a"]})),
            (json!({"enum": ["a", "b"]}), json!({"enum": ["a"]})),
            (json!({}), json!({"oneOf": [{"required": ["a"]}]})),
            (json!({}), json!({"x-kubernetes-validations": [{"rule": "self > 1"}]})),
            (json!({"items": {"maximum": 2}}), json!({"items": {"maximum": 1}})),
        ];
        for bound in ["imum", "Length", "Items", "Properties"] {
            pairs.push((json!({format!("min{bound}"): 1}), json!({format!("min{bound}"): 2})));
            pairs.push((json!({}), json!({format!("max{bound}"): 2})));
        }
        for (loose, tight) in pairs {
            assert_eq!(worst(&crd(&loose), &crd(&tight)), Impact::Breaking, "{loose} to {tight}");
            assert_eq!(worst(&crd(&tight), &crd(&loose)), Impact::Harmless, "{tight} to {loose}");
        }
    }

    #[test]
    fn types_defaults_versions_and_scope_break_either_way() {
        for keyword in ["type", "default"] {
            assert_eq!(worst(&crd(&json!({keyword: "string"})), &crd(&json!({keyword: "integer"}))), Impact::Breaking);
        }
        let (old, mut new) = (crd(&json!({})), crd(&json!({})));
        new["spec"]["versions"][0]["name"] = json!("v2");
        assert!(compare(&old, &new).iter().any(|change| change.what == "the stored version v1 is removed"));
        new["spec"]["scope"] = json!("Cluster");
        assert_eq!(worst(&old, &new), Impact::Impossible);
    }
}
