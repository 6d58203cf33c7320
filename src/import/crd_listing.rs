//! A ClusterServiceVersion's entries for its CRDs, as their `listing`.

use serde_json::{Value, json};

use super::{Draft, Need, stub};
use crate::{
    object::{
        crd::Crd,
        csv::{CrdDescription, Csv},
        json::Json,
        kinds,
    },
    problem::{Place, Problems},
    spec::{CrdListing, schema, shape},
};

impl Draft {
    pub(super) fn owned_crds(&mut self, csv: Csv) {
        let (owned, schema) = (csv.owned_crds(), schema::schema_of::<CrdListing>());
        // Consoles show them in this order.
        self.crds.sort_by_key(|crd| owned.iter().position(|entry| entry.name() == crd.name()).unwrap_or(usize::MAX));
        for entry in owned {
            self.owned_crd(entry, &schema);
        }
        self.note(Need::Changed, "What the CSV does not say of a CRD is now derived from its schema.", None);
        let is_described = |entry: &CrdDescription| entry.0.entries().count() > 3;
        for entry in csv.required_crds().into_iter().filter(is_described) {
            let what = "Of a CRD that the bundle requires, only the name, version and kind are kept.";
            self.changed(what, &stub(kinds::CRD, entry.name().text()));
        }
    }

    fn owned_crd(&mut self, entry: CrdDescription, schema: &Value) {
        let (name, version) = (entry.name().text(), entry.version().text());
        let about = stub(kinds::CRD, name);
        let Some(crd) = self.crds.iter().map(Crd).find(|crd| crd.name() == name && crd.version(version).is_some())
        else {
            return self.changed(format!("The CSV owns {version} of a CRD, and the bundle lacks it."), &about);
        };
        let version = json!(Some(version).filter(|_| crd.versions().len() > 1));
        let mut fields = entry.0.clone();
        // OLM has no field `group`, but CSVs often do.
        for derived in ["name", "version", "kind", "group"] {
            fields.take_key(derived);
        }
        let mut problems = Problems::default();
        shape::check(&mut fields, schema, &Place::default(), &[], &mut problems);
        for problem in problems.errors {
            let (path, cause) = (problem.place.path(), problem.cause);
            self.changed(format!("In the CSV's entry for a CRD, {path} is dropped: {cause}."), &about);
        }
        drop_incomplete(&mut fields);
        if fields.is_blank() {
            return;
        }
        fields["version"] = version;
        let listing = self.crd_listings.entry(name.to_owned()).or_default();
        if listing.iter().any(|earlier| earlier["version"] == fields["version"]) {
            return self.changed("The CSV lists a version of this CRD twice, and the first is kept.", &about);
        }
        listing.push(fields);
    }
}

/// The check of their shape has reported these.
fn drop_incomplete(fields: &mut Value) {
    for (list, items) in fields.as_object_mut().into_iter().flatten() {
        let needed: &[&str] = if list == "resources" { &["kind", "version"] } else { &["path"] };
        if let Some(items) = items.as_array_mut() {
            items.retain(|item| needed.iter().all(|field| item[field].is_string()));
        }
    }
}
