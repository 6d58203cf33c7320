//! ServiceAccounts and their rules. One in `objects` that a workload runs as has the values of a generated one.

use anyhow::Result;
use serde_json::{Value, json};

use super::{index::can_have_values, literal::Writer};
use crate::{
    model::{Object, Workload, placeholder, placeholder::Part},
    object::{json::Json, pod::Pod, roles::Subject},
    spec::{Account, Rule},
};

/// The workload whose values are those of this object.
pub fn owner<'a>(writer: Writer<'a>, extra: &Object) -> Option<&'a Workload> {
    writer.index.accounts.get(extra.object.name()).filter(|_| can_have_values(&extra.object))
}

/// Whether the workload has the values `serviceAccount`.
pub fn has_settings(writer: Writer, workload: &Workload) -> bool {
    let is_own = |name| writer.index.accounts.get(name).is_some_and(|owner| owner.spec.name == workload.spec.name);
    workload.given_account().is_none_or(is_own)
}

/// Where those values are. An earlier chart's values lack them.
pub fn settings_of(writer: Writer, workload: &Workload) -> String {
    format!("({}.serviceAccount)", writer.values_of(workload))
}

/// A reference to a ServiceAccount of the release's namespace, which follows the name that the user gives it.
pub fn reference(writer: Writer, name: &str) -> String {
    writer.index.accounts.get(name).map_or(name.to_owned(), |owner| Part::ServiceAccount(&owner.spec.name).source())
}

/// The expression of the account's name, if the author named one.
pub fn given(writer: Writer, workload: &Workload) -> Option<String> {
    let name = workload.given_account()?;
    Some(if has_settings(writer, workload) {
        format!("{}.name | default {}", settings_of(writer, workload), writer.expression(name))
    } else {
        writer.expression(&reference(writer, name))
    })
}

pub fn follow_in_pod(writer: Writer, pod: &mut Value) {
    if let Some(name) = Pod(pod).service_account_name() {
        pod["serviceAccountName"] = reference(writer, name).into();
    }
}

/// `is_at_home` says whether the binding is in the release's namespace.
pub fn follow_in_binding(writer: Writer, binding: &mut Value, is_at_home: bool) {
    for subject in binding.list_mut("subjects") {
        let view = Subject(subject);
        if view.kind() == "ServiceAccount" && view.namespace().map_or(is_at_home, |it| it == placeholder::NAMESPACE) {
            subject["name"] = reference(writer, view.name()).into();
        }
    }
}

/// Each list that has rules, as YAML.
pub fn grants(writer: Writer, lists: &[(&str, &[Rule])]) -> Result<Vec<Value>> {
    let switched =
        |rule: &Rule| writer.switch(rule.when.as_deref()).enclose(vec![json!(Rule { when: None, ..rule.clone() })]);
    let grant = |(field, rules): &(&str, &[Rule])| {
        Ok(json!({"field": field, "rules": writer.yaml(&rules.iter().flat_map(switched).collect(), 0)?}))
    };
    lists.iter().filter(|(_, rules)| !rules.is_empty()).map(grant).collect()
}

/// For `rbac.yaml`, which takes it as a workload without pods.
pub fn context(writer: Writer, account: &Account) -> Result<Value> {
    let grants = grants(writer, &[("rules", &account.rules), ("clusterRules", &account.cluster_rules)])?;
    Ok(json!({"name": format!("account.{}", account.name), "fixed_account": account.name, "grants": grants}))
}
