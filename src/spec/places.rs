//! The traces of a spec's parts, joined.

use super::{Rule, Spec, Trace};
use crate::problem::{Place, Problems};

impl Spec {
    /// The spec's place, which knows the line of each part, and the mistakes that the builder found.
    pub(super) fn traced(&self) -> (Place, Problems) {
        self.whole_trace().resolve(&self.origin.place)
    }

    fn whole_trace(&self) -> Trace {
        let mut trace = self.trace.clone();
        trace.adopt("/watch", &self.watch.trace);
        trace.adopt("/chart", &self.chart.trace);
        self.chart.base.iter().for_each(|base| trace.adopt("/chart/base", &base.trace));
        trace.adopt("/listing", &self.listing.trace);
        trace.adopt("/olm", &self.olm.trace);
        trace.adopt("/manifests", &self.manifests.trace);
        trace.adopt_list("/crds", self.crds.iter().map(|part| &part.trace));
        trace.adopt_list("/operands", self.operands.iter().map(|part| &part.trace));
        trace.adopt_list("/workloads", self.workloads.iter().map(|part| &part.trace));
        trace.adopt_list("/accounts", self.accounts.iter().map(|part| &part.trace));
        trace.adopt_list("/webhooks", self.webhooks.iter().map(|part| &part.trace));
        trace.adopt_list("/objects", self.objects.iter().map(|part| &part.trace));
        trace.adopt_list("/hooks", self.hooks.iter().map(|part| &part.trace));
        for (index, part) in self.crds.iter().enumerate() {
            trace.adopt_list(&format!("/crds/{index}/listing"), part.listing.iter().map(|entry| &entry.trace));
        }
        for (index, part) in self.workloads.iter().enumerate() {
            trace.adopt_rules(
                &format!("/workloads/{index}"),
                &[("rules", &part.rules), ("ownRules", &part.own_rules), ("clusterRules", &part.cluster_rules)],
            );
        }
        for (index, part) in self.accounts.iter().enumerate() {
            let holder = format!("/accounts/{index}");
            trace.adopt_rules(&holder, &[("rules", &part.rules), ("clusterRules", &part.cluster_rules)]);
        }
        for (index, part) in self.hooks.iter().enumerate() {
            let holder = format!("/hooks/{index}");
            trace.adopt_rules(&holder, &[("rules", &part.rules), ("clusterRules", &part.cluster_rules)]);
        }
        trace
    }
}

impl Trace {
    fn adopt_list<'a>(&mut self, pointer: &str, parts: impl Iterator<Item = &'a Self>) {
        parts.enumerate().for_each(|(index, part)| self.adopt(&format!("{pointer}/{index}"), part));
    }

    fn adopt_rules(&mut self, holder: &str, lists: &[(&str, &[Rule])]) {
        for (field, rules) in lists {
            self.adopt_list(&format!("{holder}/{field}"), rules.iter().map(|rule| &rule.trace));
        }
    }
}
