//! Rules on what Helm renders of any chart.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Findings, names, objects, rules, upgrade::ChartInterface};
use crate::{
    input::Located,
    object::{
        crd::Crd,
        json::Json,
        kinds::{self, Definitions, ObjectId, key},
    },
    problem::Place,
    render::chart::RECORD_LIMIT,
};

pub struct RenderedChart {
    /// `Chart.yaml`.
    pub metadata: Value,
    /// Those of an install, and then those that only an upgrade has.
    pub templated: Vec<Located>,
    pub folder_crds: Vec<Located>,
    /// The objects of a release in another namespace, with the longest name if the chart takes that.
    pub other_release: Vec<Value>,
    pub record_size: usize,
    pub interface: ChartInterface,
    pub place: Place,
}

impl RenderedChart {
    pub(super) fn objects(&self) -> Vec<Located> {
        [&self.folder_crds[..], &self.templated].concat()
    }

    pub(super) fn check(&self, findings: &mut Findings) {
        objects::check_applied(&self.objects(), findings);
        names::check_longest(&self.templated, &self.other_release, findings);
        self.check_templated(findings);
        for Located { object, place } in &self.folder_crds {
            findings.add(rules::CRD_NEVER_UPGRADED, object, place.clone(), "it is under crds/");
        }
        let size = self.record_size;
        if size > RECORD_LIMIT {
            let message = format!("Helm's record would take {size} bytes, and a Secret holds {RECORD_LIMIT}");
            findings.add(rules::SIZE_LIMIT, &Value::Null, self.place.clone(), message);
        }
    }

    fn check_templated(&self, findings: &mut Findings) {
        let others: BTreeSet<_> = self.other_release.iter().map(ObjectId::of).collect();
        let crds = Definitions::among(self.templated.iter().chain(&self.folder_crds).map(|located| &located.object));
        for Located { object, place } in &self.templated {
            let id = ObjectId::of(object);
            let is_cluster_scoped = kinds::is_cluster_scoped(id.group(), &id.kind)
                || crds.of(object).is_some_and(|crd| Crd(crd).is_cluster_scoped());
            if id.kind == kinds::CRD {
                if object.annotation(key::RESOURCE_POLICY) != "keep" && !kinds::is_hook(object) {
                    let message = "an uninstall takes it, with all its resources";
                    findings.add(rules::CRD_DELETED, object, place.clone(), message);
                }
            } else if is_cluster_scoped && others.contains(&id) {
                objects::report_fixed_name(object, place, findings);
            }
        }
    }
}
