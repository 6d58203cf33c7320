//! Finds where a closure puts its argument, by comparing what it builds from two samples.

use serde::{Serialize, Serializer, ser::Error};
use serde_json::Value;

use crate::object::json::{child_pointer, dotted};

/// A number or a boolean.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number or a boolean",
    note = "a text field can hold the value as it is: use `.to_string()`"
)]
pub trait Scalar: Copy + Serialize {
    /// Far apart, so that a comparison or a clamp shows. As text, they differ in the first character.
    const SAMPLES: [Self; 2];
}

macro_rules! samples {
    ($samples:expr; $($type:ty)*) => {
        $(impl Scalar for $type { const SAMPLES: [Self; 2] = $samples; })*
    };
}

samples!([false, true]; bool);
samples!([1, 99]; i8 u8);
samples!([1, 30011]; i16 u16 i32 u32 i64 u64 isize usize);
samples!([1.5, 30011.25]; f32 f64);

/// What was built, with a placeholder wherever the value went. A builder takes it in place of the typed object.
#[derive(Clone, Debug)]
pub struct Filled(Result<Value, String>);

impl Serialize for Filled {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_ref().map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// An error has the cause and the remedy on a line each, as `Trace::json` reads it.
pub(super) fn fill<T: Scalar, R: Serialize>(name: &str, typed: &str, text: &str, build: impl Fn(T) -> R) -> Filled {
    let samples = T::SAMPLES.map(|sample| serde_json::to_value(sample).unwrap_or_default());
    let [first, second] = T::SAMPLES.map(|sample| serde_json::to_value(build(sample)));
    Filled(match (first, second) {
        (Err(error), _) | (_, Err(error)) => Err(error.to_string()),
        (Ok(first), Ok(second)) if first == second => {
            Err(format!("`fill` puts the value `{name}` nowhere\nUse the closure's argument, or remove `fill`."))
        }
        (Ok(first), Ok(second)) => Comparison { samples, typed, text }.merge(&first, &second, "").map_err(|pointer| {
            let place = if pointer.is_empty() { "the result".into() } else { dotted(&pointer) };
            format!(
                "in `fill`, {place} is computed from the value `{name}`, which is not known until an install\n\
                 Pass the value on unchanged, or use `when` for an optional part."
            )
        }),
    })
}

struct Comparison<'a> {
    samples: [Value; 2],
    /// The placeholders for the value with its type, and as text.
    typed: &'a str,
    text: &'a str,
}

impl Comparison<'_> {
    /// An error is the pointer of a difference that the samples themselves do not explain.
    fn merge(&self, first: &Value, second: &Value, pointer: &str) -> Result<Value, String> {
        let is =
            |given: &Value, sample: &Value| given == sample || (given.is_f64() && given.as_f64() == sample.as_f64());
        match (first, second) {
            _ if first == second => Ok(first.clone()),
            _ if is(first, &self.samples[0]) && is(second, &self.samples[1]) => Ok(self.typed.into()),
            (Value::String(first), Value::String(second)) => {
                self.merge_text(first, second).map(Value::from).ok_or_else(|| pointer.to_owned())
            }
            (Value::Array(first), Value::Array(second)) if first.len() == second.len() => {
                let pairs = first.iter().zip(second).enumerate();
                pairs.map(|(index, (first, second))| self.merge(first, second, &format!("{pointer}/{index}"))).collect()
            }
            (Value::Object(first), Value::Object(second)) if first.len() == second.len() => {
                let entry = |(key, item): (&String, &Value)| {
                    let pointer = child_pointer(pointer, key);
                    let other = second.get(key).ok_or_else(|| pointer.clone())?;
                    Ok((key.clone(), self.merge(item, other, &pointer)?))
                };
                first.iter().map(entry).collect()
            }
            _ => Err(pointer.to_owned()),
        }
    }

    fn merge_text(&self, mut first: &str, mut second: &str) -> Option<String> {
        let [one, other] = self.samples.each_ref().map(Value::to_string);
        if first == one && second == other {
            return Some(self.text.to_owned());
        }
        let mut merged = String::new();
        while let Some(letter) = first.chars().next() {
            if let Some(rests) = first.strip_prefix(&one).zip(second.strip_prefix(&other)) {
                (first, second) = rests;
                merged += self.typed;
            } else {
                (first, second) = (first.strip_prefix(letter)?, second.strip_prefix(letter)?);
                merged.push(letter);
            }
        }
        second.is_empty().then_some(merged)
    }
}
