//! The model as the bundle has it.

use serde_json::{Value, json};

use super::{Defaults, Model};
use crate::{
    object::common,
    problem::{Place, Problems},
    spec::Target,
};

impl Model {
    pub fn bundle(&self) -> Defaults<'_> {
        self.defaults(Target::Olm)
    }

    /// Fills what depends on values or on the version, as in the bundle. The release's names stay placeholders.
    pub fn fill_values(&self, value: &mut Value) {
        self.bundle().fill_values(value);
    }

    /// As [`Self::fill_values`], for what is always text.
    pub fn fill_values_in(&self, text: &str) -> String {
        self.bundle().fill_values_in(text)
    }

    /// A bundle holds each value's default, so a required one would ship as an empty password.
    pub fn check_bundle_needs_no_value(&self, problems: &mut Problems) {
        let bundle = self.bundle();
        let mut check = |part: &Value, place: Place| {
            for name in bundle.missing_in(part) {
                let remedy = "Put it in an object with `target: helm`, which OLM's users then create themselves; or \
                              set `targets: [helm]`.";
                problems.error(place.clone(), format!("a bundle cannot ask for the required value `{name}`"), remedy);
            }
        };
        for extra in bundle.objects() {
            check(&extra.object, extra.place.clone());
        }
        for workload in self.workloads.iter().filter(|workload| bundle.runs(workload)) {
            check(&json!(bundle.switched(workload).spec), workload.place.clone());
        }
        for crd in &self.crds {
            check(common::Object(&crd.definition).metadata(), crd.place.at("metadata"));
            if !self.bundle_converts(crd) {
                check(crd.view().conversion().0, crd.place.at("spec/conversion"));
            }
        }
        check(&json!(bundle.accounts()), self.place("accounts"));
        check(&self.bundle_webhooks.iter().map(|webhook| webhook.fields.clone()).collect(), self.place("webhooks"));
    }
}
