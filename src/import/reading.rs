//! A draft as the parts of a spec in memory, for a chart that is read anew at each run.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Draft, Need, Note, notes::reference, random::FROZEN};
use crate::{
    Spec, Target,
    model::Model,
    object::{
        crd::Crd,
        json::{Json, strip_server_fields},
    },
};

const SELECTOR: &str = "namespaceSelector";

/// Objects are named `Kind/name`.
pub struct Reading {
    pub spec: Value,
    /// What a bundle cannot hold and the operator may need, each with the cause.
    pub lacking: Vec<(String, String)>,
    /// All that the bundle does without.
    pub chart_only: BTreeSet<String>,
    /// What differs at each rendering in a way that cannot be left out.
    pub unsteady: BTreeSet<String>,
    /// What the author must decide of the bundle.
    pub bundle_notes: Vec<Note>,
}

impl Draft {
    /// `first_notes` are the notes that say nothing of the bundle.
    pub(super) fn into_reading(mut self, first_notes: &BTreeSet<String>) -> Result<Reading> {
        let mut notes = std::mem::take(&mut self.notes);
        self.name_images_once();
        for webhook in self.spec.list_mut("webhooks") {
            if webhook.get_mut("options").is_some_and(|options| !options.take_key(SELECTOR).is_null()) {
                let cause = "OLM gives a webhook every namespace that the operator watches";
                self.lacking.push((format!("{SELECTOR}/{}", webhook["name"].text()), cause.into()));
            }
        }
        for mut crd in std::mem::take(&mut self.crds) {
            strip_server_fields(&mut crd);
            self.spec.push_to("crds", json!({"clusterScoped": Crd(&crd).is_cluster_scoped(), "definition": crd}));
        }
        let workloads = self.spec["workloads"].list().iter().filter(|entry| entry["target"] == json!(Target::Helm));
        let mut chart_only: BTreeSet<_> =
            workloads.map(|entry| format!("{}/{}", entry["kind"].text(), entry["objectName"].text())).collect();
        for (object, target) in std::mem::take(&mut self.objects) {
            chart_only.extend(target.map(|_| reference(&object)));
            self.spec.push_to("objects", json!({"object": object, "target": target}));
        }
        let mut without_crds = self.spec.clone();
        without_crds.take_key("crds");
        let (_, mut problems) = Model::from_spec(&serde_json::from_value::<Spec>(without_crds)?)?;
        self.spec["newerFields"] = json!(problems.take_newer_fields());
        let unsteady = notes.remove(&(Need::Decide, FROZEN.to_owned())).unwrap_or_default();
        let notes = notes.into_iter().chain(self.bundle_notes);
        let notes = notes.filter(|((need, what), _)| *need == Need::Decide && !first_notes.contains(what));
        Ok(Reading {
            spec: self.spec,
            lacking: self.lacking,
            chart_only,
            unsteady: unsteady.iter().map(|name| name.replacen(' ', "/", 1)).collect(),
            bundle_notes: notes
                .map(|((kind, what), objects)| Note { kind, what, objects: Vec::from_iter(objects) })
                .collect(),
        })
    }
}
