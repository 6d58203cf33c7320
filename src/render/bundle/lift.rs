//! A binding's subject names its namespace, which a bundle does not know. So a ClusterRoleBinding of one of the
//! package's ClusterRoles becomes the CSV's `clusterPermissions`, and a RoleBinding's subjects name none.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::{
    model::{Model, Object, placeholder::NAMESPACE, placeholder::Part},
    object::{
        aggregation::ClusterRoles,
        json::Json,
        roles::{Accounts, Binding, Subject},
    },
};

/// Whether it stands for ServiceAccounts of the release's namespace.
fn is_own(subject: Subject) -> bool {
    matches!(subject.accounts(), Some(Accounts::One { namespace: Some(NAMESPACE), .. } | Accounts::AllIn(NAMESPACE)))
}

/// The names of the bundle's ServiceAccounts that such a subject stands for.
fn accounts_of(model: &Model, subject: Subject) -> IndexSet<String> {
    if let Some(Accounts::One { name, .. }) = subject.accounts() {
        return IndexSet::from([name.to_owned()]);
    }
    let mut names = IndexSet::new();
    for workload in model.workloads.iter().filter(|workload| model.bundle().runs(workload)) {
        names.insert(workload.given_account().map_or(Part::ServiceAccount(&workload.spec.name).source(), Into::into));
    }
    names.extend(model.spec.accounts.iter().map(|account| account.name.clone()));
    let shipped = model.bundle().objects().filter(|extra| extra.object.kind() == "ServiceAccount");
    names.extend(shipped.map(|extra| extra.object.name().to_owned()));
    names
}

/// The role whose rules the CSV can grant in place of this ClusterRoleBinding, or why there is none.
pub fn granted_role<'a>(roles: &ClusterRoles<'a>, binding: &Value) -> Result<&'a Value, String> {
    let (name, subjects) = (Binding(binding).role_name(), Binding(binding).subjects());
    let about = format!("the ClusterRoleBinding {} binds the ClusterRole {name}", binding.name());
    let limit = "and a bundle can grant cluster-wide only rules that it spells out (write those in the workload's \
                 `clusterRules`)";
    match roles.get(name).filter(|_| Binding(binding).role_kind() == "ClusterRole") {
        None => Err(format!("{about}, which is outside the package, {limit}")),
        Some(role) if roles.draws_on_cluster(role) => {
            Err(format!("{about}, which aggregates roles from outside the package, {limit}"))
        }
        Some(_) if subjects.is_empty() || !subjects.into_iter().all(is_own) => Err(format!(
            "{about} to others than the package's ServiceAccounts, and a bundle cannot do both in one binding (split it)"
        )),
        Some(role) => Ok(role),
    }
}

/// Takes such bindings, and the roles that only they use, out of `objects`. Gives the entries for the CSV.
pub fn cluster_permissions(model: &Model, objects: &mut Vec<&Object>) -> Vec<Value> {
    let all: Vec<&Value> = objects.iter().map(|extra| &extra.object).collect();
    let roles = ClusterRoles::among(all.iter().copied());
    let lifted_role = |binding: &Value| match binding.kind() {
        "ClusterRoleBinding" => granted_role(&roles, binding).ok(),
        _ => None,
    };
    let mut rules_by_account = IndexMap::<_, Vec<_>>::new();
    // By the role's name, whether each of its bindings is lifted.
    let mut is_lifted = HashMap::new();
    for binding in all.iter().filter(|binding| Binding(binding).role_kind() == "ClusterRole") {
        let role = lifted_role(binding);
        *is_lifted.entry(Binding(binding).role_name()).or_insert(true) &= role.is_some();
        let Some(role) = role else { continue };
        let subjects = Binding(binding).subjects().into_iter();
        for account in subjects.flat_map(|subject| accounts_of(model, subject)).collect::<IndexSet<_>>() {
            rules_by_account.entry(account).or_default().extend(roles.rules(role).into_iter().map(|rule| rule.0));
        }
    }
    let is_spent = |role: &Value| {
        role.kind() == "ClusterRole" && is_lifted.get(role.name()) == Some(&true) && !roles.is_selected(role)
    };
    objects.retain(|extra| lifted_role(&extra.object).is_none() && !is_spent(&extra.object));
    let entry = |(account, rules)| json!({"serviceAccountName": account, "rules": rules});
    rules_by_account.into_iter().map(entry).collect()
}

/// In a RoleBinding, a ServiceAccount without a namespace is in the binding's.
pub fn drop_subjects_namespace(model: &Model, object: &mut Value) {
    if object.kind() != "RoleBinding" || Binding(object).subjects().is_empty() {
        return;
    }
    let local = |subject: Subject| match is_own(subject) {
        true => {
            accounts_of(model, subject).iter().map(|name| json!({"kind": "ServiceAccount", "name": name})).collect()
        }
        false => vec![subject.0.clone()],
    };
    object["subjects"] = Binding(object).subjects().into_iter().flat_map(local).collect();
}
