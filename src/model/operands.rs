//! What the operator makes, as an uninstall finds it.

use serde::{Deserialize, Serialize};

use super::{Resolver, crds::is_cluster_scoped, placeholder};
use crate::{
    object::{crd::Crd, json::Labels, kinds, names},
    problem::{Place, suggest},
    spec,
};

/// Objects that the operator makes. Exactly one of `labels` and `name` is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operand {
    pub group: String,
    pub plural: String,
    pub scope: OperandScope,
    pub labels: Labels,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OperandScope {
    Watched,
    Own,
    Cluster,
}

impl Resolver<'_> {
    pub(super) fn operands(&mut self, crds: &kinds::Definitions) -> Vec<Operand> {
        let mut operands = Vec::new();
        for (index, entry) in self.spec.operands.iter().enumerate() {
            let place = self.at(format!("operands/{index}"));
            self.check_selection(entry, &place);
            let workloads = || self.spec.workloads.iter().map(|workload| workload.name.as_str());
            if let Some(name) = entry.workload.as_ref().filter(|name| !workloads().any(|known| known == *name)) {
                let remedy = suggest(name, workloads());
                self.problems.error(place.at("workload"), format!("there is no workload `{name}`"), remedy);
            }
            let group = kinds::group_of(&entry.api_version);
            let own = crds.of_kind(&entry.api_version, &entry.kind).map(|crd| Crd(crd).plural().to_owned());
            let plural = entry.resource.clone().or(own).unwrap_or_else(|| kinds::guess_plural(&entry.kind));
            if !names::is_dns_label(&plural) || !(group.is_empty() || names::is_dns_name(group)) {
                let cause = format!("`{} {}` is not a kind", entry.api_version, entry.kind);
                self.problems.error(place.at("kind"), cause, "Write it like `apiVersion: apps/v1, kind: Deployment`.");
            }
            let scope = match &entry.name {
                _ if entry.cluster_scoped || is_cluster_scoped(crds, &entry.api_version, &entry.kind) => {
                    OperandScope::Cluster
                }
                Some(_) => OperandScope::Own,
                None => OperandScope::Watched,
            };
            operands.push(Operand {
                group: group.into(),
                plural,
                scope,
                labels: entry.labels.clone(),
                name: entry.name.clone(),
            });
        }
        operands.extend(self.spec.workloads.iter().filter_map(|workload| workload.leader_lease.clone()).map(|name| {
            Operand {
                group: "coordination.k8s.io".into(),
                plural: "leases".into(),
                scope: OperandScope::Own,
                labels: Labels::new(),
                name: Some(name),
            }
        }));
        operands
    }

    fn check_selection(&mut self, entry: &spec::Operand, place: &Place) {
        if entry.labels.is_empty() == entry.name.is_none() {
            let cause = "an operand needs either `labels` or a `name`: an empty selector would match everything";
            self.problems.error(place.at("labels"), cause, "Give exactly one.");
        }
        self.check_labels(&entry.labels, &place.at("labels"));
        if entry.labels.values().any(|value| placeholder::occurs_in(value)) {
            self.problems.error(
                place.at("labels"),
                "operand labels are the same in every release",
                "Remove the placeholder.",
            );
        }
        if let Some(name) = entry.name.as_ref().filter(|name| !names::is_dns_name(&name.replace(':', "-"))) {
            self.problems.error(place.at("name"), format!("`{name}` is not an object's name"), "Fix it.");
        }
    }
}
