//! The whole cluster by UID, as kubectl lists it.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde_json::Value;

use crate::support::{Output, Sandbox, eventually};

const FIELDS: [&str; 9] = [
    "metadata.uid",
    "apiVersion",
    "kind",
    "metadata.namespace",
    "metadata.name",
    "metadata.ownerReferences[*].uid",
    "metadata.managedFields[*].manager",
    "metadata.labels",
    "metadata.deletionTimestamp",
];

#[derive(Clone)]
pub struct Object {
    pub uid: String,
    group: String,
    pub kind: String,
    pub namespace: String,
    name: String,
    pub owners: Vec<String>,
    pub field_managers: String,
    pub labels: String,
    pub is_being_deleted: bool,
}

pub struct Listing(BTreeMap<String, Object>);

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Object {
    fn parse(line: &str) -> Self {
        let [uid, api_version, kind, namespace, name, owners, field_managers, labels, deleted_at] =
            line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        Self {
            uid: uid.into(),
            group: group(api_version).into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
            owners: owners.split_whitespace().map(Into::into).collect(),
            field_managers: field_managers.into(),
            labels: labels.into(),
            is_being_deleted: !deleted_at.is_empty(),
        }
    }

    /// Kubernetes keeps such an APIService for as long as a CRD has its group.
    fn mirrors_a_crd(&self) -> bool {
        self.kind == "APIService" && self.labels.contains("kube-aggregator.kubernetes.io/automanaged")
    }

    pub fn is_named_by(&self, report_line: &Value) -> bool {
        let field = |name: &str| report_line[name].as_str().unwrap_or_default();
        [group(field("apiVersion")), field("kind"), field("namespace"), field("name")]
            == [&self.group, &self.kind, &self.namespace, &self.name]
    }

    pub fn is_defined_by(&self, crd: &Value) -> bool {
        crd["spec"]["group"] == self.group && crd["spec"]["names"]["kind"] == self.kind
    }

    pub fn is_endpoints_of(&self, service: &Self) -> bool {
        (self.kind.as_str(), service.kind.as_str()) == ("Endpoints", "Service")
            && (&self.namespace, &self.name) == (&service.namespace, &service.name)
    }

    /// As kubectl takes it.
    pub fn argument(&self) -> String {
        format!("{}.{}/{}", self.kind, self.group, self.name)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(formatter, "{} {}{separator}{}", self.kind, self.namespace, self.name)
    }
}

/// Every object but Events and IPAddresses, which Kubernetes makes and drops by itself, in kubectl's `format`.
pub fn everything(sandbox: &Sandbox, format: &str) -> String {
    let mut listed = String::new();
    // A kind can go between the two commands.
    eventually("kubectl lists every kind", || {
        let kinds = sandbox.run("kubectl api-resources --verbs=list,delete -o name").stdout;
        let is_noise = |kind: &str| ["events", "ipaddresses"].contains(&kind.split('.').next().unwrap());
        let kinds: Vec<_> = kinds.lines().filter(|kind| !is_noise(kind)).collect();
        let mut get = sandbox.command(&format!("kubectl get {} -A --show-managed-fields -o", kinds.join(",")));
        let output = Output::of(get.arg(format));
        listed = output.stdout;
        output.code == 0 && kinds.len() > 30
    });
    listed
}

impl Listing {
    pub fn of(sandbox: &Sandbox) -> Self {
        let fields = FIELDS.map(|field| format!("{{.{field}}}")).join(r#"{"\t"}"#);
        let listed = everything(sandbox, &format!(r#"jsonpath={{range .items[*]}}{fields}{{"\n"}}{{end}}"#));
        let objects = listed.lines().map(Object::parse).filter(|object| !object.mirrors_a_crd());
        Self(objects.map(|object| (object.uid.clone(), object)).collect())
    }

    /// Once nothing comes or goes any more.
    pub fn settled(sandbox: &Sandbox) -> Self {
        Self::quiet(sandbox, |_, object| object.is_being_deleted)
    }

    /// Once Kubernetes has removed what it can. What a finalizer holds stays.
    pub fn collected(sandbox: &Sandbox) -> Self {
        Self::quiet(sandbox, |listing, object| {
            let is_orphan = !object.owners.is_empty() && object.owners.iter().all(|uid| listing.get(uid).is_none());
            is_orphan || (object.is_being_deleted && object.kind == "Pod")
        })
    }

    fn quiet(sandbox: &Sandbox, is_going: impl Fn(&Self, &Object) -> bool) -> Self {
        let mut latest = Self::of(sandbox);
        eventually("the cluster is quiet", || {
            std::thread::sleep(Duration::from_millis(700));
            let earlier = std::mem::replace(&mut latest, Self::of(sandbox));
            earlier.0.keys().eq(latest.0.keys()) && !latest.objects().any(|object| is_going(&latest, object))
        });
        latest
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.values()
    }

    pub fn get(&self, uid: &str) -> Option<&Object> {
        self.0.get(uid)
    }
}
