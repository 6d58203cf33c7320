//! ServiceAccounts and their rules. One in `objects` that a workload runs as has the values of a generated one.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::literal::Writer;
use crate::{
    model::{Model, Object, Workload, placeholder, placeholder::Part},
    object::{common, json::Json, kinds::key, pod::Pod, roles::Subject},
    spec::{Account, Rule, Target},
};

/// By the name of a ServiceAccount in `objects`: the workload whose values it has, which is the first that runs as it.
pub struct Owners<'a>(HashMap<&'a str, &'a Workload>);

impl<'a> Owners<'a> {
    pub fn of(model: &'a Model) -> Self {
        let accounts = model.objects_for(Target::Helm).filter(|extra| can_have_values(&extra.object));
        let names: HashSet<_> = accounts.map(|extra| extra.object.name()).collect();
        let mut owners = HashMap::new();
        for workload in model.chart_workloads() {
            if let Some(name) = workload.given_account().filter(|name| names.contains(name)) {
                owners.entry(name).or_insert(workload);
            }
        }
        Self(owners)
    }
}

fn can_have_values(account: &Value) -> bool {
    account.kind() == "ServiceAccount"
        && !common::Object(account).has_namespace_field()
        && account.annotation(key::HOOK).is_empty()
        && !placeholder::parts(account.name()).iter().any(|part| matches!(part, Part::ServiceAccount(_)))
}

/// The workload whose values are those of this object.
pub fn owner<'a>(writer: Writer<'a>, extra: &Object) -> Option<&'a Workload> {
    owner_by_name(writer, extra.object.name()).filter(|_| can_have_values(&extra.object))
}

fn owner_by_name<'a>(writer: Writer<'a>, name: &str) -> Option<&'a Workload> {
    writer.index.accounts.0.get(name).copied()
}

/// Whether the workload has the values `serviceAccount`.
pub fn has_settings(writer: Writer, workload: &Workload) -> bool {
    let is_own = |name| owner_by_name(writer, name).is_some_and(|owner| owner.spec.name == workload.spec.name);
    workload.given_account().is_none_or(is_own)
}

/// Where those values are. An earlier chart's values lack them.
pub fn settings_of(writer: Writer, workload: &Workload) -> String {
    format!("({}.serviceAccount)", writer.values_of(workload))
}

/// A reference to a ServiceAccount of the release's namespace, which follows the name that the user gives it.
pub fn reference(writer: Writer, name: &str) -> String {
    owner_by_name(writer, name).map_or(name.to_owned(), |owner| Part::ServiceAccount(&owner.spec.name).source())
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
