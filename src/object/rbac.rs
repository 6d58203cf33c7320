//! What a ServiceAccount may do, worked out from roles and bindings.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    json::Json,
    kinds,
    kinds::{ObjectId, namespace_of},
    roles,
    roles::{Binding, Role, Subject},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl Account {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

/// A rule that outlives its role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PolicyRule {
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub non_resource_urls: Vec<String>,
    pub verbs: Vec<String>,
}

impl PolicyRule {
    pub fn of(rule: &Value) -> Self {
        let rule = roles::PolicyRule(rule);
        let owned = |list: Vec<&str>| list.into_iter().map(str::to_owned).collect();
        Self {
            api_groups: owned(rule.api_groups()),
            resources: owned(rule.resources()),
            resource_names: owned(rule.resource_names()),
            non_resource_urls: owned(rule.non_resource_urls()),
            verbs: owned(rule.verbs()),
        }
    }

    pub fn all_of(role: &Value) -> Vec<Self> {
        Role(role).rules().into_iter().map(|rule| Self::of(rule.0)).collect()
    }

    pub fn allows(&self, verb: &str, group: &str, resource: &str) -> bool {
        roles::allows([&self.verbs, &self.api_groups, &self.resources], [verb, group, resource])
    }

    /// Whether it spells out the group, which a wildcard does not.
    pub fn names_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|given| given == group)
    }
}

/// A rule, and where it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    /// `None` for everywhere.
    pub namespace: Option<String>,
    pub rule: PolicyRule,
}

impl Grant {
    /// `None` asks about cluster-scoped objects.
    pub fn reaches(&self, namespace: Option<&str>) -> bool {
        self.namespace.is_none() || self.namespace.as_deref() == namespace
    }
}

/// The subjects of a binding, with `None` for each that is no ServiceAccount. `None` for an object of another kind.
pub fn subjects_of(object: &Value) -> Option<Vec<Option<Account>>> {
    if !is_binding(object) {
        return None;
    }
    let account = |subject: Subject| {
        let namespace = subject.namespace().or(namespace_of(object)).unwrap_or_default();
        (subject.kind() == "ServiceAccount").then(|| Account::new(namespace, subject.name()))
    };
    Some(Binding(object).subjects().into_iter().map(account).collect())
}

fn role_id(kind: &str, namespace: Option<&str>, name: &str) -> ObjectId {
    ObjectId::new(kinds::RBAC_API, kind, namespace.filter(|_| kind == "Role"), name)
}

/// Roles and bindings, indexed by ServiceAccount.
#[derive(Default)]
pub struct Rbac {
    roles: BTreeMap<ObjectId, Vec<PolicyRule>>,
    /// Each role that is bound to the account, with the binding's namespace.
    bound: BTreeMap<Account, BTreeSet<(ObjectId, Option<String>)>>,
    /// The bindings that name the account.
    bindings: BTreeMap<Account, Vec<ObjectId>>,
}

impl Rbac {
    /// Objects of other kinds are passed over.
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut rbac = Self::default();
        objects.into_iter().for_each(|object| rbac.add(object));
        rbac
    }

    pub fn add(&mut self, object: &Value) {
        if matches!(object.kind(), "Role" | "ClusterRole") {
            self.roles.insert(role_id(object.kind(), namespace_of(object), object.name()), PolicyRule::all_of(object));
        }
        let Some(subjects) = subjects_of(object) else { return };
        let namespace = namespace_of(object).filter(|_| object.kind() == "RoleBinding");
        let role = role_id(Binding(object).role_kind(), namespace, Binding(object).role_name());
        for account in subjects.into_iter().flatten() {
            self.bindings.entry(account.clone()).or_default().push(ObjectId::of(object));
            self.bound.entry(account).or_default().insert((role.clone(), namespace.map(str::to_owned)));
        }
    }

    /// What is granted to the account by its name.
    pub fn grants(&self, account: &Account) -> Vec<Grant> {
        let mut grants = Vec::new();
        for (role, namespace) in self.bound.get(account).into_iter().flatten() {
            let rules = self.roles.get(role).into_iter().flatten();
            grants.extend(rules.map(|rule| Grant { namespace: namespace.clone(), rule: rule.clone() }));
        }
        grants
    }

    pub fn binds(&self, account: &Account, role: &ObjectId) -> bool {
        self.bound.get(account).into_iter().flatten().any(|(bound, _)| bound.key() == role.key())
    }

    pub fn is_subject(&self, account: &Account, binding: &ObjectId) -> bool {
        self.bindings.get(account).into_iter().flatten().any(|named| named.key() == binding.key())
    }

    /// The roles that are bound to the account, and have not been added.
    pub fn missing_roles(&self, account: &Account) -> impl Iterator<Item = &ObjectId> {
        let bound = self.bound.get(account).into_iter().flatten().map(|(role, _)| role);
        bound.filter(|role| !self.roles.contains_key(role))
    }
}

pub fn is_binding(object: &Value) -> bool {
    matches!(object.kind(), "RoleBinding" | "ClusterRoleBinding")
}

/// Binds a ServiceAccount to the role of that kind and name. The binding names no namespace of its own, and an
/// account without one is in the namespace that the binding is applied to.
pub fn binding(role_kind: &str, name: &str, account: &str, account_namespace: Option<&str>) -> Value {
    let subject = json!({"kind": "ServiceAccount", "name": account, "namespace": account_namespace});
    json!({
        "apiVersion": kinds::RBAC_API,
        "kind": format!("{role_kind}Binding"),
        "metadata": {"name": name},
        "roleRef": {"apiGroup": kinds::RBAC, "kind": role_kind, "name": name},
        "subjects": [subject.without_blanks()],
    })
}
