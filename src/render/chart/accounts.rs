//! ServiceAccounts and their rules. One in `objects` that a workload runs as has the values of a generated one.

use anyhow::Result;
use serde_json::{Value, json};

use super::literal::Writer;
use crate::{
    model::{Model, Object, Workload, placeholder, placeholder::Part},
    object::{common, json::Json, kinds::key, pod::Pod, roles::Subject},
    spec::{Account, Rule, Target},
};

/// The workload whose values are those of this object: the first that runs as it.
pub fn owner<'a>(model: &'a Model, extra: &Object) -> Option<&'a Workload> {
    let (account, name) = (&extra.object, extra.object.name());
    let is_candidate = account.kind() == "ServiceAccount"
        && !common::Object(account).has_namespace_field()
        && account.annotation(key::HOOK).is_empty()
        && !placeholder::parts(name).iter().any(|part| matches!(part, Part::ServiceAccount(_)));
    model.chart_workloads().find(|workload| is_candidate && workload.given_account() == Some(name))
}

fn owner_by_name<'a>(model: &'a Model, name: &str) -> Option<&'a Workload> {
    // Most names are nobody's, and this spares them the search.
    model.chart_workloads().find(|workload| workload.given_account() == Some(name))?;
    model.objects_for(Target::Helm).filter(|extra| extra.object.name() == name).find_map(|extra| owner(model, extra))
}

/// Whether the workload has the values `serviceAccount`.
pub fn has_settings(model: &Model, workload: &Workload) -> bool {
    let is_own = |name| owner_by_name(model, name).is_some_and(|owner| owner.spec.name == workload.spec.name);
    workload.given_account().is_none_or(is_own)
}

/// Where those values are. An earlier chart's values lack them.
pub fn settings_of(writer: Writer, workload: &Workload) -> String {
    format!("({}.serviceAccount)", writer.values_of(workload))
}

/// A reference to a ServiceAccount of the release's namespace, which follows the name that the user gives it.
pub fn reference(model: &Model, name: &str) -> String {
    owner_by_name(model, name).map_or(name.to_owned(), |owner| Part::ServiceAccount(&owner.spec.name).source())
}

/// The expression of the account's name, if the author named one.
pub fn given(writer: Writer, workload: &Workload) -> Option<String> {
    let name = workload.given_account()?;
    Some(if has_settings(writer.model, workload) {
        format!("{}.name | default {}", settings_of(writer, workload), writer.expression(name))
    } else {
        writer.expression(&reference(writer.model, name))
    })
}

pub fn follow_in_pod(model: &Model, pod: &mut Value) {
    if let Some(name) = Pod(pod).service_account_name() {
        pod["serviceAccountName"] = reference(model, name).into();
    }
}

/// `is_at_home` says whether the binding is in the release's namespace.
pub fn follow_in_binding(model: &Model, binding: &mut Value, is_at_home: bool) {
    for subject in binding.list_mut("subjects") {
        let view = Subject(subject);
        if view.kind() == "ServiceAccount" && view.namespace().map_or(is_at_home, |it| it == placeholder::NAMESPACE) {
            subject["name"] = reference(model, view.name()).into();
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
