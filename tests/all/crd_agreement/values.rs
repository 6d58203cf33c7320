//! Seeded values for a schema. Most fit it, and the server sorts out the rest.

use fastrand::Rng;
use serde_json::{Value, json};

use super::schemas::{NAMES, part};
use crate::support::items;

pub fn fitting(random: &mut Rng, schema: &Value) -> Value {
    if schema["nullable"] == true && random.u8(..4) == 0 {
        return Value::Null;
    }
    if let Some(allowed) = random.choice(items(&schema["enum"])) {
        return allowed.clone();
    }
    match schema["type"].as_str() {
        Some("string") => part(random, "strings"),
        Some("integer") => random.i8(-2..12).into(),
        Some("number") => [json!(1), json!(2.5), json!(-7)][random.usize(..3)].clone(),
        Some("boolean") => random.bool().into(),
        Some("array") => (0..random.u8(..4)).map(|_| fitting(random, &schema["items"])).collect(),
        Some("object") => {
            let mut object = json!({});
            for name in NAMES {
                let field = schema["properties"].get(name).or(schema.get("additionalProperties"));
                let is_kept = field.is_some() || schema["x-kubernetes-preserve-unknown-fields"] == true;
                if items(&schema["required"]).contains(&json!(name)) || (is_kept && random.bool()) {
                    object[name] = fitting(random, field.unwrap_or(&Value::Null));
                }
            }
            object
        }
        _ if schema["x-kubernetes-int-or-string"] == true => {
            [json!(3), json!("3"), json!("a")][random.usize(..3)].clone()
        }
        _ => part(random, "values"),
    }
}
