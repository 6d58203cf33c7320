//! What a scan needs of whole objects beyond a snapshot: what selects, calls and is granted what.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::object::{
    common::Object,
    crd::Crd,
    json::{Json, Labels},
    kinds,
    kinds::{ObjectId, namespace_of},
    rbac::{Account, PolicyRule},
    roles,
    status::Status,
    webhook::{Configuration, Service},
    workload::Workload,
};

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
/// On the roles and bindings that the API server makes for itself.
pub const BOOTSTRAP_LABEL: &str = "kubernetes.io/bootstrapping";

#[derive(Default)]
pub struct Wiring {
    /// With CronJobs, and pods that have not ended.
    pub(super) workloads: Vec<Runner>,
    /// By a Service's UID.
    pub(super) selectors: HashMap<String, Labels>,
    /// The UID of a configuration, and the name of a webhook in it whose failure is ignored.
    pub(super) failing_open: BTreeSet<(String, String)>,
    /// The names of the CRDs that have a status subresource.
    pub(super) with_status: BTreeSet<String>,
    pub(super) roles: HashMap<ObjectId, Role>,
    /// The labels by which ClusterRoles gather the rules of others. Empty for a selector of expressions.
    pub(super) aggregations: Vec<Labels>,
    pub(super) bindings: Vec<Binding>,
}

pub(super) struct Runner {
    pub uid: String,
    pub workload: Workload,
    pub pod_labels: Labels,
}

pub(super) struct Role {
    pub rules: Vec<PolicyRule>,
    pub is_built_in: bool,
}

pub(super) struct Binding {
    pub uid: String,
    pub namespace: Option<String>,
    pub role: ObjectId,
    pub subjects: Vec<Subject>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Account(Account),
    User(String),
    Group(String),
}

impl Wiring {
    pub fn add(&mut self, object: &Value) {
        let (id, uid) = (ObjectId::of(object), object.uid().to_owned());
        match (id.group(), object.kind()) {
            ("", "Service") => drop(self.selectors.insert(uid, Service(object).selector().labels())),
            (kinds::RBAC, "Role" | "ClusterRole") => {
                let is_built_in = Object(object).label(BOOTSTRAP_LABEL).is_some();
                let selectors = roles::Role(object).aggregation_rule()["clusterRoleSelectors"].list();
                self.aggregations.extend(selectors.iter().map(|selector| selector["matchLabels"].labels()));
                self.roles.insert(id, Role { rules: PolicyRule::all_of(object), is_built_in });
            }
            (kinds::RBAC, _) => self.bindings.push(Binding::of(object)),
            (_, kinds::CRD) => {
                if Crd(object).versions().iter().any(|version| version.subresources()["status"].is_object()) {
                    self.with_status.insert(id.name.into());
                }
            }
            (_, kind) if kinds::WEBHOOK_CONFIGURATIONS.contains(&kind) => {
                let open = Configuration(object).webhooks().into_iter().filter(|it| it["failurePolicy"] == "Ignore");
                self.failing_open.extend(open.map(|webhook| (uid.clone(), webhook["name"].text().to_owned())));
            }
            _ => self.workloads.extend(Runner::of(object)),
        }
    }
}

impl Runner {
    fn of(object: &Value) -> Option<Self> {
        if matches!(Status::of(object).phase(), Some("Succeeded" | "Failed")) {
            return None;
        }
        let pod_labels = Object(kinds::pod_template(object)?).labels().labels();
        Some(Self { uid: object.uid().into(), workload: Workload::of(object)?, pod_labels })
    }
}

impl Binding {
    fn of(object: &Value) -> Self {
        let (binding, namespace) = (roles::Binding(object), namespace_of(object));
        let subject = |subject: roles::Subject| {
            let name = subject.name();
            match (subject.kind(), name.strip_prefix(ACCOUNT_PREFIX).and_then(|rest| rest.split_once(':'))) {
                ("ServiceAccount", _) => {
                    Subject::Account(Account::new(subject.namespace().or(namespace).unwrap_or_default(), name))
                }
                ("User", Some((namespace, name))) => Subject::Account(Account::new(namespace, name)),
                ("User", None) => Subject::User(name.into()),
                _ => Subject::Group(name.into()),
            }
        };
        let kind = binding.role_kind();
        Self {
            uid: object.uid().into(),
            namespace: namespace.map(str::to_owned),
            role: ObjectId::new(kinds::RBAC_API, kind, namespace.filter(|_| kind == "Role"), binding.role_name()),
            subjects: binding.subjects().into_iter().map(subject).collect(),
        }
    }
}

impl Subject {
    /// That of the ServiceAccounts which it stands for.
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Account(account) => Some(&account.namespace),
            Self::Group(name) => name.strip_prefix("system:serviceaccounts:"),
            Self::User(_) => None,
        }
    }
}
