//! ServiceAccounts, roles and bindings.

use serde_json::{Value, json};

use super::release::{Release, component};
use crate::{
    model::{Workload, placeholder::NAMESPACE},
    object::{json::Json, kinds::RBAC_API, rbac},
    spec::{Account, Rule},
};

/// A ServiceAccount, and how its roles are named and labelled.
struct Holder<'a> {
    release: &'a Release<'a>,
    account: String,
    /// Ends the names of its roles.
    stem: String,
    component: &'a str,
}

impl Holder<'_> {
    fn labelled(&self) -> Value {
        json!({"metadata": {"labels": component(self.component)}})
    }

    fn service_account(&self) -> Value {
        self.release.object("v1", "ServiceAccount", &self.account, self.labelled())
    }

    /// A role and its binding, if there are rules. Without a namespace, both are cluster-wide.
    fn grant(&self, suffix: &str, namespace: Option<&str>, rules: &[Rule]) -> Vec<Value> {
        if rules.is_empty() {
            return Vec::new();
        }
        let name = format!("{}-{}{suffix}", self.release.clustername(), self.stem);
        let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let (mut role, mut binding) = (self.labelled(), rbac::binding(kind, &name, &self.account, Some(NAMESPACE)));
        role["rules"] = json!(rules);
        binding["metadata"]["labels"] = component(self.component);
        let binding_kind = binding.kind().to_owned();
        vec![
            self.release.object_in(namespace, RBAC_API, kind, &name, role),
            self.release.object_in(namespace, RBAC_API, &binding_kind, &name, binding),
        ]
    }

    fn grants(&self, rules: &[Rule], own_rules: &[Rule], cluster_rules: &[Rule]) -> Vec<Value> {
        let watched = if self.release.watches_all { None } else { Some(NAMESPACE) };
        [
            self.grant("", watched, rules),
            self.grant(":own", Some(NAMESPACE), own_rules),
            self.grant(":cluster", None, cluster_rules),
        ]
        .concat()
    }
}

pub fn of_workload(release: &Release, workload: &Workload) -> Vec<Value> {
    let spec = &workload.spec;
    let holder = Holder { release, account: release.account(workload), stem: spec.name.clone(), component: &spec.name };
    let mut objects = holder.grants(&spec.rules, &spec.own_rules, &spec.cluster_rules);
    if workload.given_account().is_none() {
        objects.push(holder.service_account());
    }
    objects
}

pub fn of_account(release: &Release, account: &Account) -> Vec<Value> {
    let stem = format!("account.{}", account.name);
    let holder = Holder { release, account: account.name.clone(), stem, component: "operand" };
    let mut objects = holder.grants(&account.rules, &[], &account.cluster_rules);
    objects.push(holder.service_account());
    objects
}

/// The roles that add the package's resources to Kubernetes's `view`, `edit` and `admin`.
pub fn aggregated_roles(release: &Release) -> Vec<Value> {
    const ROLES: [(&str, &[&str], &[&str]); 3] = [
        ("view", &[""], &["get", "list", "watch"]),
        ("edit", &["", "/scale"], &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]),
        ("admin", &["", "/status", "/finalizers", "/scale"], &["*"]),
    ];
    let crds: Vec<_> = release.model.crds.iter().filter(|crd| crd.namespaced()).collect();
    if crds.is_empty() || release.model.spec.chart.aggregate_roles == Some(false) {
        return Vec::new();
    }
    let mut roles = Vec::new();
    for (role, subresources, verbs) in ROLES {
        let rules = crds.iter().map(|crd| {
            let resources: Vec<_> = subresources.iter().map(|part| format!("{}{part}", crd.plural())).collect();
            json!({"apiGroups": [crd.group()], "resources": resources, "verbs": verbs})
        });
        let label = format!("rbac.authorization.k8s.io/aggregate-to-{role}");
        let rest = json!({"metadata": {"labels": {label: "true"}}, "rules": rules.collect::<Value>()});
        roles.push(release.cluster_object(RBAC_API, "ClusterRole", &format!("{}:{role}", release.clustername()), rest));
    }
    roles
}
