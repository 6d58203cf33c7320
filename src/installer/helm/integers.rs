//! Helm gives a template an integer from `--set`, and a float from anywhere else. Its record does not say which it was,
//! so `10485760` that is carried over could turn into `1.048576e+07`.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::{
    rendering::Rendering,
    trial::Trial,
    values::{Layers, escape_key},
};
use crate::object::{
    chart::printed_as_float,
    json::{Json, child_pointer},
    kinds,
};

/// A float holds each whole number up to this one.
const LARGEST_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;

/// A whole number among the carried values.
struct Number {
    pointer: String,
    /// As `--set` takes it.
    name: String,
    value: i64,
}

/// As [`Trial::render`], but a carried number that a float would spoil is given by `--set`. The others stay floats,
/// since a template may need that.
pub async fn render(trial: &Trial<'_>, layers: &Layers, installed: &[Value]) -> Result<(Rendering, Option<Layers>)> {
    let (rendering, fewer) = trial.render(layers).await?;
    let mut layers = fewer.clone().unwrap_or_else(|| layers.clone());
    let mut numbers = Vec::new();
    collect(&layers.carried, "", "", &mut numbers);
    if !numbers.is_empty() {
        let (before, after) = (text_of(installed), text_of(&rendering.objects));
        let values: BTreeSet<_> = numbers.iter().map(|number| number.value).collect();
        let spoilt: BTreeSet<_> = values.into_iter().filter(|value| is_spoilt(*value, &before, &after)).collect();
        numbers.retain(|number| spoilt.contains(&number.value));
    }
    if numbers.is_empty() {
        return Ok((rendering, fewer));
    }
    let merged = layers.merged(trial.helm).await?;
    let stands =
        |number: &&Number| merged.pointer(&number.pointer).and_then(Value::as_f64) == Some(number.value as f64);
    let settings = numbers.iter().filter(stands).map(|number| format!("{}={}", number.name, number.value));
    layers.given.set.splice(0..0, settings);
    let (rendering, fewer) = trial.render(&layers).await?;
    Ok((rendering, fewer.or(Some(layers))))
}

fn is_spoilt(number: i64, before: &str, after: &str) -> bool {
    let appears = |text: &str| after.matches(text).count() > before.matches(text).count();
    let digits = number.to_string();
    let is_rounded = number.unsigned_abs() > LARGEST_EXACT && before.contains(&digits) && !after.contains(&digits);
    // The second is what `printf "%d"` makes of a float.
    appears(&printed_as_float(number as f64)) || appears(&format!("(float64={digits})")) || is_rounded
}

fn text_of(objects: &[Value]) -> String {
    let objects = objects.iter().filter(|object| object.kind() != kinds::CRD);
    objects.flat_map(|object| kinds::secret_texts(object).into_iter().chain([object.to_string()])).collect()
}

fn collect(value: &Value, pointer: &str, name: &str, found: &mut Vec<Number>) {
    found.extend(value.as_i64().map(|value| Number { pointer: pointer.into(), name: name.into(), value }));
    for (index, item) in value.list().iter().enumerate() {
        collect(item, &format!("{pointer}/{index}"), &format!("{name}[{index}]"), found);
    }
    for (key, inner) in value.entries() {
        let name = if name.is_empty() { escape_key(key) } else { format!("{name}.{}", escape_key(key)) };
        collect(inner, &child_pointer(pointer, key), &name, found);
    }
}
