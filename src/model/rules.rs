//! RBAC rules, checked and split by scope.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Crd, Resolver, role_files};
use crate::{
    input::Located,
    object::{json::Json, kinds},
    problem::Place,
    spec,
    spec::Rule,
};

impl Resolver<'_> {
    pub(super) fn check_accounts(&mut self) {
        let mut names = BTreeSet::new();
        for (index, account) in self.spec.accounts.iter().enumerate() {
            let place = self.at(format!("accounts/{index}"));
            self.check_short_name(&account.name, place.at("name"), &mut names);
            self.check_rules(&account.rules, &place.at("rules"));
            self.check_rules(&account.cluster_rules, &place.at("clusterRules"));
        }
    }

    pub(super) fn check_rules(&mut self, rules: &[Rule], place: &Place) {
        for (index, rule) in rules.iter().enumerate() {
            let mut fields = json!(rule);
            self.check_placeholders(&mut fields, &place.at(index));
            self.check_switch(rule.when.as_deref(), place.at(format!("{index}/when")));
            // A rule whose `resourceNames` came out empty would hold for every name.
            let words = fields.entries().flat_map(|(_, words)| words.list());
            words.for_each(|word| self.refuse_controls(word, &place.at(index), "is in a rule"));
            let on_resources = !rule.api_groups.is_empty() && !rule.resources.is_empty();
            if rule.verbs.is_empty() || on_resources != rule.non_resource_urls.is_empty() {
                let remedy = "Give `verbs`, and either `apiGroups` with `resources` (the core group is \"\") or `nonResourceURLs`.";
                self.problems.error(place.at(format!("{index}/verbs")), "the rule grants nothing", remedy);
            }
        }
    }

    /// Checks the rules, and adds those of the role files and of the Lease.
    pub(super) fn settle_rules(
        &mut self,
        workload: &mut spec::Workload,
        roles: &[Located],
        crds: &[Crd],
        place: &Place,
    ) {
        for (field, rules) in
            [("rules", &workload.rules), ("ownRules", &workload.own_rules), ("clusterRules", &workload.cluster_rules)]
        {
            self.check_rules(rules, &place.at(field));
        }
        for role in roles {
            let rules = role_files::rules_of(&role.object);
            self.check_rules(&rules, &role.place.at("rules"));
            // controller-gen writes a ClusterRole for whatever has no namespace, so it says nothing of the reach.
            if role.object.kind() == "Role" { &mut workload.own_rules } else { &mut workload.rules }.extend(rules);
        }
        move_cluster_rules(workload, crds);
        if let Some(lease) = &workload.leader_lease {
            // A create request has no name yet, so it cannot be limited to one.
            workload.own_rules.push(Rule::new("coordination.k8s.io", &["leases"], &["create"]));
            workload
                .own_rules
                .push(Rule::new("coordination.k8s.io", &["leases"], &["get", "update", "patch"]).named(lease));
        }
    }
}

/// A Role silently grants nothing on a cluster-scoped kind, so such rules move to `clusterRules`.
fn move_cluster_rules(workload: &mut spec::Workload, crds: &[Crd]) {
    let is_cluster_scoped = |group: &str, resource: &str| {
        let plural = resource.split('/').next().unwrap_or(resource);
        kinds::is_cluster_scoped_resource(group, plural)
            || crds.iter().any(|crd| crd.group() == group && crd.plural() == plural && !crd.namespaced())
    };
    for rule in std::mem::take(&mut workload.rules) {
        if !rule.non_resource_urls.is_empty() {
            workload.cluster_rules.push(rule);
            continue;
        }
        let has_any = |group: &String| rule.resources.iter().any(|resource| is_cluster_scoped(group, resource));
        if workload.keep_rule_scope || !rule.api_groups.iter().any(has_any) {
            workload.rules.push(rule);
            continue;
        }
        for group in &rule.api_groups {
            let (cluster, namespaced): (Vec<_>, Vec<_>) =
                rule.resources.iter().cloned().partition(|resource| is_cluster_scoped(group, resource));
            for (resources, rules) in [(cluster, &mut workload.cluster_rules), (namespaced, &mut workload.rules)] {
                if !resources.is_empty() {
                    rules.push(Rule { api_groups: vec![group.clone()], resources, ..rule.clone() });
                }
            }
        }
    }
}
