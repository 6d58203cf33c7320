//! A strict `values.schema.json` must admit the one key that we add.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{files::Files, object::json::Json};

const PATH: &str = "values.schema.json";

pub fn admit(chart: &mut Files, key: &str) -> Result<()> {
    let Some(content) = chart.get(PATH) else { return Ok(()) };
    let mut schema: Value = serde_json::from_slice(content).with_context(|| format!("the base chart's {PATH}"))?;
    let (mut open, mut seen) = (vec![String::new()], BTreeSet::new());
    // Each part of the schema that applies to the values as a whole.
    while let Some(pointer) = open.pop() {
        let Some(part) = schema.pointer_mut(&pointer).filter(|part| part.is_object() && seen.insert(pointer.clone()))
        else {
            continue;
        };
        if let Some(target) = part["$ref"].as_str() {
            let remedy = "write that part in the file itself";
            let inside = target.strip_prefix('#').filter(|inside| inside.is_empty() || inside.starts_with('/'));
            open.push(
                inside
                    .with_context(|| format!("the root of the base chart's {PATH} refers to {target}: {remedy}"))?
                    .into(),
            );
        }
        for branches in ["allOf", "anyOf", "oneOf"] {
            open.extend((0..part[branches].list().len()).map(|index| format!("{pointer}/{branches}/{index}")));
        }
        open.extend(["then", "else"].map(|branch| format!("{pointer}/{branch}")));
        ensure!(
            part.get("propertyNames").is_none(),
            "the base chart's {PATH} limits the names of its values with propertyNames: use additionalProperties"
        );
        if ["additionalProperties", "unevaluatedProperties"].iter().any(|limit| part.get(limit).is_some()) {
            part["properties"][key] = json!({"type": "object"});
        }
    }
    chart.replace(PATH, format!("{schema:#}\n"));
    Ok(())
}
