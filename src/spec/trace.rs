//! Which line of an author's Rust made each part of a spec.

use std::panic::Location;

use serde::Serialize;
use serde_json::{Value, json};

use crate::problem::{Call, Place, Problems, Severity};

/// The builder calls that made one struct. Its pointers are relative to that struct.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    calls: Vec<Call>,
    mistakes: Vec<Mistake>,
}

/// What a builder method found wrong. It cannot fail, so the mistake waits for the spec's other problems.
#[derive(Clone, Debug)]
struct Mistake {
    severity: Severity,
    call: Call,
    cause: String,
    remedy: String,
}

/// Where a part was written does not change what it says.
impl PartialEq for Trace {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Trace {}

impl Trace {
    /// For a constructor: its line stands for every field that no later call sets.
    #[track_caller]
    pub fn here() -> Self {
        Self { calls: vec![call("")], mistakes: Vec::new() }
    }

    /// `pointer` is such as `/podLabels/team`.
    #[track_caller]
    pub fn mark(&mut self, pointer: impl Into<String>) {
        self.calls.push(call(pointer));
    }

    /// `field` is as Rust spells it, and `rest` continues the pointer.
    #[track_caller]
    pub fn mark_field(&mut self, field: &str, rest: &str) {
        self.mark(pointer_of(field) + rest);
    }

    #[track_caller]
    pub fn error(&mut self, pointer: &str, cause: impl Into<String>, remedy: impl Into<String>) {
        let (cause, remedy) = (cause.into(), remedy.into());
        self.mistakes.push(Mistake { severity: Severity::Error, call: call(pointer), cause, remedy });
    }

    /// A warning about the struct as a whole, at the line that made `part`.
    pub fn warn_at(&mut self, part: &Self, cause: String, remedy: &str) {
        let Some(call) = part.calls.first().cloned() else { return };
        self.mistakes.push(Mistake { severity: Severity::Warning, call, cause, remedy: remedy.into() });
    }

    /// The value for the field at `pointer`. One that cannot be serialized is a mistake.
    #[track_caller]
    pub fn json(&mut self, pointer: &str, value: impl Serialize) -> Value {
        self.mark(pointer);
        match serde_json::to_value(value) {
            Ok(value) => value,
            Err(error) => {
                let text = error.to_string();
                let (cause, remedy) = text.split_once('\n').unwrap_or((&text, "Pass a value that can be JSON."));
                self.error(pointer, cause, remedy);
                json!({})
            }
        }
    }

    /// Takes in the trace of the part at `pointer`.
    pub fn adopt(&mut self, pointer: &str, part: &Self) {
        let moved = |call: &Call| Call { pointer: format!("{pointer}{}", call.pointer), ..*call };
        self.calls.extend(part.calls.iter().map(moved));
        let mistakes = part.mistakes.iter().map(|mistake| Mistake { call: moved(&mistake.call), ..mistake.clone() });
        self.mistakes.extend(mistakes);
    }

    /// `origin` with the line of each part, and the mistakes as problems.
    pub fn resolve(self, origin: &Place) -> (Place, Problems) {
        let Self { calls, mistakes } = self;
        let (place, mut problems) = (origin.with_calls(calls), Problems::default());
        for Mistake { severity, call, cause, remedy } in &mistakes {
            let exact = place.with_calls(vec![call.clone()]).at(&call.pointer);
            match severity {
                Severity::Error => problems.error(exact, cause, remedy),
                _ => problems.warn(exact, cause, remedy),
            }
        }
        for mistake in mistakes.iter().filter(|mistake| mistake.severity == Severity::Error) {
            problems.silence(place.at(&mistake.call.pointer));
        }
        (place, problems)
    }
}

#[track_caller]
fn call(pointer: impl Into<String>) -> Call {
    Call { pointer: pointer.into(), location: Location::caller() }
}

/// `pod_labels` gives `/podLabels`.
fn pointer_of(field: &str) -> String {
    let mut words = field.split('_');
    let mut pointer = format!("/{}", words.next().unwrap_or_default());
    for word in words {
        let mut letters = word.chars();
        pointer.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    pointer
}
