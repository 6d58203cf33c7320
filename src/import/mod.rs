//! From what an operator ships today to a spec. Nothing is lost silently: every change and every open choice is
//! a note.

mod access;
mod bundle;
mod bundle_proof;
mod bundle_webhooks;
pub mod chart;
mod chart_losses;
mod crd_listing;
mod draft;
mod finish;
mod images;
mod listing;
mod manifest_webhooks;
mod manifests;
mod marks;
mod namespace;
mod notes;
mod random;
mod reading;
mod secrets;
mod shapes;
mod targets;
mod variants;
mod version;
mod workload;

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::notes::{Notes, stub};
pub use self::{
    bundle::import as from_bundle,
    bundle_proof::IF_BUNDLED,
    manifests::import as from_manifests,
    notes::{Need, Note, notes_text},
    reading::Reading,
};
use crate::{
    Target,
    files::Files,
    model::placeholder,
    object::{apis, json::visit_texts, kinds::ObjectId, names},
};

/// What the author says, where the input does not.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The package's name. By default, from the input.
    pub name: Option<String>,
    /// The package's version. By default, from the input.
    pub package_version: Option<String>,
}

pub struct Imported {
    pub files: Files,
    pub notes: Vec<Note>,
}

impl Imported {
    /// Adds the notes to the files.
    pub fn new(mut files: Files, notes: Vec<Note>) -> Result<Self> {
        let head = "# Notes of `dunnage import`\n\nDelete this file once you have read it.\n";
        files.add("IMPORT.md", format!("{head}{}", notes_text(&notes, usize::MAX)))?;
        Ok(Self { files, notes })
    }
}

/// A spec in the making.
#[derive(Default)]
pub struct Draft {
    spec: Value,
    crds: Vec<Value>,
    /// By the name of a CRD, its `listing`.
    crd_listings: BTreeMap<String, Vec<Value>>,
    samples: Vec<Value>,
    /// With the one target that each is for, if not both.
    objects: Vec<(Value, Option<Target>)>,
    /// What a bundle would lack and the operator may need, as `Kind/name`, each with the cause.
    lacking: Vec<(String, String)>,
    /// Whether it is of a chart that stays its author's, so that they cannot edit its parts in the spec.
    is_kept: bool,
    is_of_bundle: bool,
    files: Files,
    notes: Notes,
    /// Those that hold only if there is a bundle, which is known last.
    bundle_notes: Notes,
    /// The longest first.
    withheld: Vec<secrets::Withheld>,
}

/// An input's text stays text in the spec.
fn escape_placeholders(object: &mut Value) {
    for pointer in placeholder::places_in(object) {
        if let Some(part) = object.pointer_mut(pointer) {
            visit_texts(part, "", &mut |text, _| *text = placeholder::escape(text));
        }
    }
}

impl Draft {
    /// As with `kubectl apply`, the later of two objects of one name counts.
    fn without_repeats(&mut self, objects: Vec<Value>) -> Vec<Value> {
        let mut kept = IndexMap::new();
        for object in objects {
            if let Some(earlier) = kept.insert(ObjectId::of(&object).without_version(), object) {
                self.changed("The input has it twice, and the later one is kept.", &earlier);
            }
        }
        kept.into_values().collect()
    }

    /// The object stays as it is, since its author knows best how to change it.
    fn note_refusals(&mut self, object: &Value) {
        if let Some(cause) = apis::removal_of(object) {
            self.note(Need::Decide, format!("{cause}: convert or remove these."), Some(object));
        }
        for fault in crate::check::names::faults_in_spec(object).into_iter().flatten() {
            self.note(Need::Decide, format!("Kubernetes refuses a name: {}.", fault.cause), Some(object));
        }
    }

    fn identify(&mut self, identity: &Identity, name: Option<&str>, version: Option<&str>) {
        let found =
            name.map(|name| names::file_stem(name).replace('.', "-")).filter(|name| names::is_label_from_letter(name));
        let version = identity.package_version.as_deref().or(version
            .map(|version| version.trim_start_matches('v'))
            .filter(|version| semver::Version::parse(version).is_ok()));
        if version.is_none() {
            self.decide("The input names no version, so the spec says 0.1.0.");
        }
        self.spec = json!({
            "apiVersion": crate::spec::API_VERSION,
            "name": identity.name.clone().or(found).unwrap_or("operator".into()),
            "version": version.unwrap_or("0.1.0"),
        });
    }
}
