//! Whether what fitted a schema still passes its new `anyOf`, `oneOf` or `allOf`.

use serde_json::{Value, json};

use super::slot::{prunes, types};
use crate::object::{json::Json, schema::Schema};

pub fn only_loosen(keyword: &str, old: Schema, new: Schema) -> bool {
    let (before, after) = (old.0[keyword].list(), new.0[keyword].list());
    match keyword {
        _ if after.is_empty() => true,
        "anyOf" => has_a_branch_for_each_value(old, after),
        "allOf" => after.iter().all(|branch| {
            let is_choice = branch.entries().all(|(keyword, _)| keyword == "anyOf");
            before.contains(branch) || (is_choice && has_a_branch_for_each_value(old, branch["anyOf"].list()))
        }),
        // A further branch must match no old value, which would then match two.
        _ => {
            let count = |list: &[Value], branch: &Value| list.iter().filter(|other| *other == branch).count();
            !before.is_empty()
                && before.iter().all(|branch| count(before, branch) == count(after, branch))
                && after.iter().all(|branch| before.contains(branch) || matches_no_old_value(Schema(branch), old, new))
        }
    }
}

fn has_a_branch_for_each_value(old: Schema, branches: &[Value]) -> bool {
    let is_kept =
        |keyword: &str| !old.0[keyword].is_blank() && old.0[keyword].list().iter().all(|one| branches.contains(one));
    let old_types = types(old);
    is_kept("anyOf")
        || is_kept("oneOf")
        || (!old_types.is_empty() && old_types.iter().all(|one| branches.contains(&json!({"type": one}))))
}

fn matches_no_old_value(branch: Schema, old: Schema, new: Schema) -> bool {
    let is_never_there =
        |name: &str| prunes(old, name) && new.property(name).is_none_or(|field| field.default().is_null());
    let is_scalar = matches!(types(old)[..], ["string" | "boolean"]);
    let excludes = |other: Schema| {
        !other.allowed_values().is_empty()
            && other.allowed_values().iter().all(|value| !branch.allowed_values().contains(value))
    };
    (types(old) == ["object"] && branch.required().into_iter().any(is_never_there))
        || (is_scalar
            && !branch.allowed_values().is_empty()
            && (excludes(old) || old.one_of().into_iter().all(excludes)))
}

/// Whether a resource can become invalid by gaining the field `name`, as it does when that has a default.
pub fn mind_a_further_field(schema: Schema, name: &str) -> bool {
    fn counts_fields(schema: Schema, name: &str) -> bool {
        ["enum", "minProperties", "maxProperties"].iter().any(|keyword| !schema.0[keyword].is_null())
            || schema.required().contains(&name)
            || schema.property(name).is_some()
            || schema.branches().any(|(_, branch)| counts_fields(branch, name))
    }
    !schema.0["maxProperties"].is_null()
        || !schema.allowed_values().is_empty()
        || schema.branches().any(|(_, branch)| counts_fields(branch, name))
}

/// Whether its rules say something of the fields inside its fields.
pub fn reach_inside(schema: Schema) -> bool {
    let reaches = |(_, branch): (String, Schema)| {
        !branch.properties().is_blank() || !branch.items().is_null() || reach_inside(branch)
    };
    !schema.allowed_values().is_empty() || schema.branches().any(reaches)
}
