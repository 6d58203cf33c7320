//! The admission policy that stamps what a release's ServiceAccounts create, and how a stamp is read.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    json::Json,
    kinds::{ObjectId, key},
    meta::Meta,
    rbac::Account,
    release::ReleaseId,
};

pub const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "MutatingAdmissionPolicy";
pub const BINDING: &str = "MutatingAdmissionPolicyBinding";
/// On the policy: the ServiceAccounts that it tracks, as `NAMESPACE:NAME` with commas.
const ACCOUNTS: &str = "dunnage.dev/tracked-accounts";
/// The ConfigMap whose creation, as a dry run, shows that a policy is in force.
pub const PROBE: &str = "dunnage.probe";
/// These are not stored, or not worth a slower write.
const UNTRACKED: [(&str, &str); 4] =
    [("", "events"), ("events.k8s.io", "events"), ("authentication.k8s.io", "*"), ("authorization.k8s.io", "*")];

/// Whose creations are stamped, and of which resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub accounts: BTreeSet<Account>,
    /// Plurals by API group. Either may be `*`.
    pub resources: BTreeMap<String, BTreeSet<String>>,
}

/// A time during which a policy was in force.
#[derive(Clone, Debug, PartialEq)]
pub struct Tracking {
    pub scope: Scope,
    pub since: Timestamp,
    /// `None` while it still is.
    pub until: Option<Timestamp>,
}

/// The name of the policy, and of its binding.
pub fn name(release: &ReleaseId) -> String {
    format!("dunnage-track.{}.{}", release.namespace, release.name)
}

pub fn is_part(id: &ObjectId, release: &ReleaseId) -> bool {
    [POLICY, BINDING].iter().any(|kind| id.is(GROUP, kind)) && id.name == name(release)
}

/// Annotations get copied, so a stamp names its own object. `name` is `PREFIX*` where the server generates the rest.
pub fn stamp(release: &ReleaseId, id: &ObjectId, name: &str) -> String {
    format!("{release} {}/{}/{name}", id.kind, id.namespace().unwrap_or_default())
}

/// Whether it has the release's stamp, and that names this very object.
pub fn is_stamped(object: &Meta, release: &ReleaseId) -> bool {
    let Some(given) = object.annotation(key::MADE_BY) else { return false };
    let generated = object.generate_name.as_ref().map(|prefix| format!("{prefix}*"));
    generated
        .as_deref()
        .into_iter()
        .chain([object.id.name.as_str()])
        .any(|name| given == stamp(release, &object.id, name))
}

impl Scope {
    pub fn of(policy: &Value) -> Self {
        let accounts = policy.annotation(ACCOUNTS).split(',').filter_map(|account| account.split_once(':'));
        let mut scope = Self {
            accounts: accounts.map(|(namespace, name)| Account::new(namespace, name)).collect(),
            ..Self::default()
        };
        let rules = policy["spec"]["matchConstraints"]["resourceRules"].list();
        for rule in rules.iter().filter(|rule| rule["resourceNames"].is_blank()) {
            for group in rule["apiGroups"].texts() {
                rule["resources"].texts().for_each(|plural| scope.add(group, plural));
            }
        }
        scope
    }

    pub fn add(&mut self, group: &str, plural: &str) {
        if !plural.contains('/') && !is_untracked(group, plural) {
            self.resources.entry(group.to_owned()).or_default().insert(plural.to_owned());
        }
    }

    pub fn covers(&self, group: &str, plural: &str) -> bool {
        let lists = [group, "*"].into_iter().filter_map(|group| self.resources.get(group));
        lists.flatten().any(|listed| listed == plural || listed == "*") && !is_untracked(group, plural)
    }

    /// The policy and its binding.
    pub fn objects(&self, release: &ReleaseId, api_version: &str) -> [Value; 2] {
        let rule = |group: &str, plurals: Vec<&str>| {
            // The API server allows nothing beside a wildcard.
            let plurals = if plurals.contains(&"*") { vec!["*"] } else { plurals };
            json!({"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": plurals})
        };
        let rules =
            self.resources.iter().map(|(group, plurals)| rule(group, plurals.iter().map(String::as_str).collect()));
        let mut probe = rule("", vec!["configmaps"]);
        probe["resourceNames"] = json!([PROBE]);
        let accounts: Vec<_> = self.accounts.iter().map(|it| format!("{}:{}", it.namespace, it.name)).collect();
        let expressions = Expressions::new(release, &accounts);
        let metadata = json!({"name": name(release), "annotations": {key::CREATED_FOR: release.to_string()}});
        let mut policy = json!({
            "apiVersion": api_version,
            "kind": POLICY,
            "metadata": metadata,
            "spec": {
                "matchConstraints": {
                    "resourceRules": Vec::from_iter(rules.chain([probe])),
                    "excludeResourceRules": UNTRACKED.map(|(group, plural)| rule(group, vec![plural])),
                },
                // A write that matches gets 503 for the first seconds of a new CRD, so as few as possible do.
                "matchConditions": [{"name": "stamp-must-change", "expression": expressions.must_change()}],
                "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expressions.patch()}}],
                "failurePolicy": "Ignore",
                "reinvocationPolicy": "Never",
            },
        });
        policy["metadata"]["annotations"][ACCOUNTS] = accounts.join(",").into();
        let spec = json!({"policyName": name(release)});
        [policy, json!({"apiVersion": api_version, "kind": BINDING, "metadata": metadata, "spec": spec})]
    }
}

fn is_untracked(group: &str, plural: &str) -> bool {
    UNTRACKED.iter().any(|untracked| untracked.0 == group && [plural, "*"].contains(&untracked.1))
}

/// The policy's CEL. A match condition can have no variables, so the parts are put together as text.
struct Expressions {
    /// The stamp without the object's name.
    prefix: String,
    is_tracked_creation: String,
}

impl Expressions {
    fn new(release: &ReleaseId, accounts: &[String]) -> Self {
        let users = json!(accounts.iter().map(|it| format!("system:serviceaccount:{it}")).collect::<Vec<_>>());
        // A request for a Namespace has that very one as its namespace.
        let namespace = "(has(request.namespace) && request.kind.kind != 'Namespace' ? request.namespace : '')";
        Self {
            prefix: format!("{} + request.kind.kind + '/' + {namespace} + '/'", json!(format!("{release} "))),
            is_tracked_creation: format!("(request.operation == 'CREATE' && request.userInfo.username in {users})"),
        }
    }

    fn field(object: &str, field: &str) -> String {
        format!("(has({object}.metadata.{field}) ? string({object}.metadata.{field}) : '')")
    }

    fn stamp_on(object: &str) -> String {
        let (annotations, key) = (format!("{object}.metadata.annotations"), key::MADE_BY);
        format!("(has({annotations}) && '{key}' in {annotations} ? string({annotations}['{key}']) : '')")
    }

    fn is_stamped(&self, object: &str) -> String {
        let [name, stem] = ["name", "generateName"].map(|field| Self::field(object, field));
        format!("[{name}, {stem} + '*'].exists(name, {} == {} + name)", Self::stamp_on(object), self.prefix)
    }

    fn was_stamped(&self) -> String {
        format!("(request.operation == 'UPDATE' && {})", self.is_stamped("oldObject"))
    }

    /// Only a stamp that names its own object is touched. A controller would fight over a copy that it made.
    fn must_change(&self) -> String {
        let has_changed = format!("{} != {}", Self::stamp_on("object"), Self::stamp_on("oldObject"));
        format!(
            "{} || ({} ? {has_changed} : {})",
            self.is_tracked_creation,
            self.was_stamped(),
            self.is_stamped("object")
        )
    }

    /// Stamps a tracked creation, puts back a stamp that an update dropped, and removes one that anyone else wrote.
    fn patch(&self) -> String {
        let [name, stem] = ["name", "generateName"].map(|field| Self::field("object", field));
        let new = format!("{} + ({name} != '' ? {name} : {stem} + '*')", self.prefix);
        let wanted = format!("({} ? {new} : {})", self.is_tracked_creation, Self::stamp_on("oldObject"));
        let path = format!("'/metadata/annotations/' + jsonpatch.escapeKey('{}')", key::MADE_BY);
        let add_map = "[JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]";
        let add = format!("[JSONPatch{{op: 'add', path: {path}, value: {wanted}}}]");
        format!(
            "{} || {} ? (has(object.metadata.annotations) ? {add} : {add_map} + {add}) : [JSONPatch{{op: 'remove', path: {path}}}]",
            self.is_tracked_creation,
            self.was_stamped()
        )
    }
}
