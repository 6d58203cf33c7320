//! What is known about kinds without asking a cluster.

use std::{collections::HashMap, fmt};

use base64::{Engine, prelude::BASE64_STANDARD};
use compact_str::CompactString;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{common::Object, crd::Crd, json::Json, webhook::ClientConfig};

pub const CRD: &str = "CustomResourceDefinition";
pub const CRD_API: &str = "apiextensions.k8s.io/v1";
/// Argo CD must apply a large CRD server-side, and must never delete one with its data.
pub const CRD_SYNC_OPTIONS: &str = "ServerSideApply=true,Prune=false,Delete=false";
pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const RBAC_API: &str = "rbac.authorization.k8s.io/v1";
pub const DATA: [&str; 3] = [CLAIM, "PersistentVolume", "Namespace"];
pub const CLAIM: &str = "PersistentVolumeClaim";
pub const WORKLOADS: [&str; 3] = ["Deployment", "DaemonSet", "StatefulSet"];
pub const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];
pub const WEBHOOK_CONFIGURATIONS: [&str; 2] = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];

/// Label and annotation keys that Helm and dunnage give meaning to.
pub mod key {
    pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
    pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
    pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
    pub const INSTANCE: &str = "app.kubernetes.io/instance";
    /// Charts put their version in these.
    pub const VERSION_LABELS: [&str; 3] = ["app.kubernetes.io/version", "helm.sh/chart", "chart"];
    pub const HOOK: &str = "helm.sh/hook";
    pub const HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
    pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
    pub const PACKAGE: &str = "dunnage.dev/package";
    pub const VERSION: &str = "dunnage.dev/version";
    /// On a CRD that a chart's hook applied: the hash of its text.
    pub const DIGEST: &str = "dunnage.dev/digest";
    /// Its keep policy only shields it from upgrades and rollbacks: an uninstall deletes it.
    pub const GOES_WITH_RELEASE: &str = "dunnage.dev/goes-with-release";
    pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
    pub const ARGO_SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
    pub const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
    /// On a GitOps controller that an uninstall has paused.
    pub const PAUSED: &str = "dunnage.dev/paused";
    pub const MARKER: &str = "dunnage.dev/marker";
    pub const STATE: &str = "dunnage.dev/state";
    pub const OUR_HOOK: &str = "dunnage.dev/hook";
    pub const BOOKKEEPING: &str = "dunnage.dev/bookkeeping-for";
    pub const CREATED_FOR: &str = "dunnage.dev/created-for";
    /// The stamp of a release's tracking policy.
    pub const MADE_BY: &str = "dunnage.dev/made-by";
    pub const COMPANION_OF: &str = "dunnage.dev/companion-of";
}

const CLUSTER_SCOPED: &[(&str, &str)] = &[
    ("", "Namespace Node PersistentVolume ComponentStatus"),
    (
        "admissionregistration.k8s.io",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy \
         ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
    ),
    ("apiextensions.k8s.io", CRD),
    ("apiregistration.k8s.io", "APIService"),
    ("authentication.k8s.io", "TokenReview SelfSubjectReview"),
    ("authorization.k8s.io", "SubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"),
    ("certificates.k8s.io", "CertificateSigningRequest ClusterTrustBundle Signer"),
    ("flowcontrol.apiserver.k8s.io", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "IngressClass IPAddress ServiceCIDR"),
    ("node.k8s.io", "RuntimeClass"),
    ("rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding"),
    ("resource.k8s.io", "DeviceClass DeviceTaintRule ResourceSlice"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass"),
    ("storagemigration.k8s.io", "StorageVersionMigration"),
    ("cert-manager.io", "ClusterIssuer"),
    ("gateway.networking.k8s.io", "GatewayClass"),
    ("console.openshift.io", "ConsoleYAMLSample ConsoleQuickStart ConsoleCLIDownload ConsoleLink ConsolePlugin"),
];

fn cluster_scoped_in(group: &str) -> impl Iterator<Item = &'static str> {
    CLUSTER_SCOPED.iter().filter(move |(known, _)| *known == group).flat_map(|(_, kinds)| kinds.split_whitespace())
}

pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    cluster_scoped_in(group).any(|known| known == kind)
}

pub fn is_cluster_scoped_resource(group: &str, plural: &str) -> bool {
    cluster_scoped_in(group).any(|kind| guess_plural(kind) == plural)
}

pub fn guess_plural(kind: &str) -> String {
    let lower = kind.to_lowercase();
    match lower.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if lower == "endpoints" => lower,
        _ if ["s", "x", "ch", "sh"].iter().any(|end| lower.ends_with(end)) => lower + "es",
        _ => lower + "s",
    }
}

/// `a Job`, `an Ingress`.
pub fn with_article(kind: &str) -> String {
    format!("{} {kind}", if kind.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Where the pod template of a kind that runs pods is.
pub fn pod_template_pointer(object: &Value) -> Option<&'static str> {
    match (group_of(Object(object).api_version()), object.kind()) {
        ("apps", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet") | ("batch", "Job") => {
            Some("/spec/template")
        }
        ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template"),
        ("", "Pod") => Some(""),
        _ => None,
    }
}

pub fn pod_template(object: &Value) -> Option<&Value> {
    object.pointer(pod_template_pointer(object)?)
}

/// The PodSpec of any kind that runs one.
pub fn pod_mut(object: &mut Value) -> Option<&mut Value> {
    object.pointer_mut(&format!("{}/spec", pod_template_pointer(object)?))
}

/// Whether deleting it destroys what no reinstall brings back.
pub fn holds_data(id: &ObjectId) -> bool {
    id.group().is_empty() && DATA.contains(&id.kind.as_str())
}

/// Whether it is of a kind that only makes an operator work, and holds nobody's data.
pub fn is_plumbing(id: &ObjectId) -> bool {
    const GROUPS: [&str; 5] =
        ["coordination.k8s.io", "admissionregistration.k8s.io", "apiregistration.k8s.io", "discovery.k8s.io", RBAC];
    GROUPS.contains(&id.group()) || id.is("", "Service") || id.is("", "Endpoints")
}

pub fn is_secret(object: &Value) -> bool {
    Object(object).api_version() == "v1" && object.kind() == "Secret"
}

/// Each entry of a Secret as it is written, and decoded if it can be. Any other object has none.
pub fn secret_texts(object: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    for (_, entry) in SECRET_FIELDS.iter().filter(|_| is_secret(object)).flat_map(|field| object[field].entries()) {
        let text = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
        texts.extend(BASE64_STANDARD.decode(&text).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        texts.push(text);
    }
    texts
}

pub fn is_hook(object: &Value) -> bool {
    !object.annotation(key::HOOK).is_empty()
}

/// Whether only `helm test` runs it. Helm 2 had `test-success` and `test-failure`.
pub fn is_test_hook(object: &Value) -> bool {
    object.annotation(key::HOOK).split(',').all(|event| event.trim().starts_with("test"))
}

/// Whether `object` is a resource of `crd`.
pub fn defines(crd: &Value, object: &Value) -> bool {
    let crd = Crd(crd);
    !crd.kind().is_empty() && crd.kind() == object.kind() && crd.group() == group_of(Object(object).api_version())
}

/// CRDs by the group and kind that they define.
pub struct Definitions<'a>(HashMap<(&'a str, &'a str), &'a Value>);

impl<'a> Definitions<'a> {
    /// Of two CRDs for one kind, the first counts.
    pub fn among(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut by_kind = HashMap::new();
        for crd in objects.into_iter().filter(|object| object.kind() == CRD && !Crd(object).kind().is_empty()) {
            by_kind.entry((Crd(crd).group(), Crd(crd).kind())).or_insert(crd);
        }
        Self(by_kind)
    }

    pub fn of<'s>(&'s self, object: &'s Value) -> Option<&'s Value> {
        self.of_kind(Object(object).api_version(), object.kind())
    }

    pub fn of_kind<'s>(&'s self, api_version: &'s str, kind: &'s str) -> Option<&'s Value> {
        let by_kind: &'s HashMap<(&'s str, &'s str), &'s Value> = &self.0;
        by_kind.get(&(group_of(api_version), kind)).copied()
    }
}

/// An object's name in a cluster. A snapshot holds one for each object, so short texts take no block of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectId {
    pub api_version: CompactString,
    pub kind: CompactString,
    /// `None` for a cluster-scoped object, which JSON output shows as an empty string.
    #[serde(serialize_with = "empty_if_none")]
    pub namespace: Option<CompactString>,
    pub name: CompactString,
}

/// The same for every API version of one object: group, kind, namespace and name.
pub type Key<'a> = (&'a str, &'a str, Option<&'a str>, &'a str);

fn empty_if_none<S: Serializer>(namespace: &Option<CompactString>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(namespace.as_deref().unwrap_or_default())
}

pub fn namespace_of(object: &Value) -> Option<&str> {
    Object(object).namespace()
}

impl ObjectId {
    /// The Service behind a webhook; `None` if it calls a URL.
    pub fn of_backend(client: ClientConfig) -> Option<Self> {
        Some(Self::core("Service", client.service_namespace()?, client.service_name()?))
    }

    pub fn new(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let namespace = namespace.map(CompactString::from);
        Self { api_version: api_version.into(), kind: kind.into(), namespace, name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        Self::new(Object(object).api_version(), object.kind(), namespace_of(object), object.name())
    }

    /// An object of the core API in a namespace.
    pub fn core(kind: &str, namespace: &str, name: &str) -> Self {
        Self::new("v1", kind, Some(namespace), name)
    }

    pub fn crd(name: &str) -> Self {
        Self::new(CRD_API, CRD, None, name)
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new("v1", "Namespace", None, name)
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn is_in(&self, namespace: &str) -> bool {
        self.namespace() == Some(namespace)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    pub fn key(&self) -> Key<'_> {
        (self.group(), &self.kind, self.namespace(), &self.name)
    }

    /// The same for every version of the object's API.
    pub fn without_version(&self) -> Self {
        Self::new(&format!("{}/", self.group()), &self.kind, self.namespace(), &self.name)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{} {}", self.kind, self.name),
        }
    }
}

/// `a, b, c and 4 more`.
pub fn some_of(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 3;
    let mut names = names.into_iter();
    let first = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
