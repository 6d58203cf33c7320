//! What an import changed, and what it leaves to the author.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::Draft;
use crate::object::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    /// The package differs from the input in this.
    Changed,
    Decide,
}

#[derive(Clone, Serialize)]
pub struct Note {
    pub kind: Need,
    pub what: String,
    /// What it is about; empty for the whole package.
    pub objects: Vec<String>,
}

/// Names an object in a note, while the object itself is taken apart.
pub(super) fn stub(kind: &str, name: &str) -> Value {
    json!({"kind": kind, "metadata": {"name": name}})
}

/// As `chartOnly` names an object.
pub(super) fn reference(object: &Value) -> String {
    format!("{}/{}", object.kind(), object.name())
}

/// By what each says, the objects that it is about.
pub(super) type Notes = BTreeMap<(Need, String), IndexSet<String>>;

fn add(notes: &mut Notes, need: Need, what: String, about: Option<&Value>) {
    let name = |object: &Value| format!("{} {}", object.kind(), object.name());
    notes.entry((need, what)).or_default().extend(about.map(name));
}

impl Draft {
    pub(super) fn note(&mut self, need: Need, what: impl Into<String>, about: Option<&Value>) {
        add(&mut self.notes, need, what.into(), about);
    }

    pub(super) fn note_on_bundle(&mut self, need: Need, what: impl Into<String>, about: Option<&Value>) {
        add(&mut self.bundle_notes, need, what.into(), about);
    }

    pub(super) fn changed(&mut self, what: impl Into<String>, about: &Value) {
        self.note(Need::Changed, what, Some(about));
    }

    pub(super) fn decide(&mut self, what: impl Into<String>) {
        self.note(Need::Decide, what, None);
    }
}

/// Markdown, naming up to `shown` objects a note.
pub fn notes_text(notes: &[Note], shown: usize) -> String {
    let mut text = String::new();
    for (need, title) in [(Need::Changed, "Changed"), (Need::Decide, "For you to decide")] {
        text += &format!("\n## {title}\n\n");
        for Note { what, objects, .. } in notes.iter().filter(|note| note.kind == need) {
            let more =
                if objects.len() > shown { format!(" and {} more", objects.len() - shown) } else { String::new() };
            let named = objects[..objects.len().min(shown)].join(", ");
            text += &format!("- {what}{}\n", if named.is_empty() { named } else { format!(" ({named}{more})") });
        }
    }
    text
}
