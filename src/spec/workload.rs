//! What runs, and what it may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Target, builder, strings, to_json};
use crate::object::json::Labels;

/// A Deployment, DaemonSet or StatefulSet, with its permissions.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name", "pod"]))]
pub struct Workload {
    /// A short name, unique in the spec. Object names are made from it.
    pub(crate) name: String,
    /// What runs the pods.
    pub(crate) kind: WorkloadKind,
    /// How many pods. One, unless given.
    pub(crate) replicas: Option<u32>,
    /// Granted wherever the release watches, and in its own namespace. Those on cluster-scoped kinds are moved to
    /// `clusterRules`.
    pub(crate) rules: Vec<Rule>,
    /// Granted in the release's own namespace only.
    pub(crate) own_rules: Vec<Rule>,
    /// Granted in the whole cluster, in every install mode.
    pub(crate) cluster_rules: Vec<Rule>,
    /// Leaves `rules` on cluster-scoped kinds where they are, so that they hold only under AllNamespaces.
    pub(crate) keep_rule_scope: bool,
    /// The name of the leader election Lease: grants what that needs, and removes it at uninstall.
    pub(crate) leader_lease: Option<String>,
    /// Whether this workload is told what to watch. It is, unless this is false.
    pub(crate) watches: Option<bool>,
    /// The main container, which gets the watch setting and the webhook certificate. The first, unless given.
    pub(crate) container: Option<String>,
    /// The port that serves Prometheus metrics at `/metrics`: a number, or `${dunnage.values.NAME}`.
    pub(crate) metrics_port: Option<Port>,
    /// How that port is spoken to.
    pub(crate) metrics_scheme: Scheme,
    /// Labels of the workload object.
    pub(crate) labels: Labels,
    /// Annotations of the workload object.
    pub(crate) annotations: Labels,
    /// Labels of its pods.
    pub(crate) pod_labels: Labels,
    /// Annotations of its pods.
    pub(crate) pod_annotations: Labels,
    /// A Kubernetes PodSpec. With a `serviceAccountName`, no account is generated and the rules go to that one.
    /// A container other than the main one can have a `when`.
    #[schemars(with = "super::schema::PodSpec")]
    pub(crate) pod: Value,
    /// Further fields of the workload's own `spec`, such as `strategy` or `volumeClaimTemplates`.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub(crate) spec: Value,
    /// Pins the object's name, so that an upgrade from an earlier chart keeps the object.
    pub(crate) object_name: Option<String>,
    /// Pins the selector's labels, which Kubernetes lets no upgrade change.
    pub(crate) selector: Labels,
    /// The name of a boolean among `values` that switches it on, with its permissions, Services and webhooks.
    pub(crate) when: Option<String>,
    /// Puts it, with its permissions and webhooks, in one kind of package only.
    pub(crate) target: Option<Target>,
}

/// A port's number, or the placeholder of a value that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Port {
    Number(u16),
    Value(String),
}

impl From<u16> for Port {
    fn from(number: u16) -> Self {
        Self::Number(number)
    }
}

impl JsonSchema for Port {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Port".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["integer", "string"], "format": "uint16", "minimum": 1, "maximum": 65535})
    }
}

/// How a port is spoken to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scheme {
    #[default]
    Http,
    Https,
}

/// What runs a workload's pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum WorkloadKind {
    #[default]
    Deployment,
    DaemonSet,
    StatefulSet,
}

impl Workload {
    /// A Deployment. `pod` is a `PodSpec` of any k8s-openapi version, or JSON of that shape.
    pub fn deployment(name: impl Into<String>, pod: impl Serialize) -> Self {
        Self { name: name.into(), pod: to_json(pod), ..Self::default() }
    }

    /// A DaemonSet, which only a chart can hold.
    pub fn daemon_set(name: impl Into<String>, pod: impl Serialize) -> Self {
        Self { kind: WorkloadKind::DaemonSet, ..Self::deployment(name, pod) }
    }

    /// A StatefulSet, which only a chart can hold.
    pub fn stateful_set(name: impl Into<String>, pod: impl Serialize) -> Self {
        Self { kind: WorkloadKind::StatefulSet, ..Self::deployment(name, pod) }
    }

    builder! {
        /// How many pods.
        some replicas(replicas: u32);
        /// Grants a rule wherever the release watches, and in its own namespace.
        add rule(rules: Rule);
        /// Grants a rule in the release's own namespace only.
        add own_rule(own_rules: Rule);
        /// Grants a rule in the whole cluster.
        add cluster_rule(cluster_rules: Rule);
        /// Leaves rules on cluster-scoped kinds where they are.
        set keep_rule_scope(keep_rule_scope: bool);
        /// The name of the leader election Lease.
        some leader_lease(leader_lease: impl Into<String>);
        /// Whether this workload is told what to watch.
        some watches(watches: bool);
        /// The main container, if it is not the first.
        some container(container: impl Into<String>);
        /// The port that serves Prometheus metrics.
        some metrics_port(metrics_port: u16);
        /// Labels the workload object.
        entry label(labels);
        /// Annotates the workload object.
        entry annotation(annotations);
        /// Labels its pods.
        entry pod_label(pod_labels);
        /// Annotates its pods.
        entry pod_annotation(pod_annotations);
        /// Further fields of the workload's own `spec`.
        json spec(spec);
        /// Pins the object's name.
        some object_name(object_name: impl Into<String>);
        /// Pins a label of the selector.
        entry selector(selector);
    }
}

/// A service account for pods that the operator starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
pub struct Account {
    /// Its name, the same in every release.
    pub(crate) name: String,
    /// Granted wherever the release watches, and in its own namespace.
    pub(crate) rules: Vec<Rule>,
    /// Granted in the whole cluster.
    pub(crate) cluster_rules: Vec<Rule>,
}

impl Account {
    /// An account of this very name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    builder! {
        /// Grants a rule wherever the release watches, and in its own namespace.
        add rule(rules: Rule);
        /// Grants a rule in the whole cluster.
        add cluster_rule(cluster_rules: Rule);
    }
}

/// An RBAC policy rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["verbs"]))]
pub struct Rule {
    /// API groups; `""` is the core group.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) api_groups: Vec<String>,
    /// Plural resource names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) resources: Vec<String>,
    /// Limits the rule to objects of these names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) resource_names: Vec<String>,
    /// Paths such as `/metrics`, in place of resources.
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) non_resource_urls: Vec<String>,
    /// Such as `get`, `list` and `watch`.
    pub(crate) verbs: Vec<String>,
    /// The name of a boolean among `values` that switches it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<String>,
}

impl Rule {
    /// Allows `verbs` on `resources` of one API group; `""` is the core group.
    pub fn new(group: &str, resources: &[&str], verbs: &[&str]) -> Self {
        let (resources, verbs) = (strings(resources.iter().copied()), strings(verbs.iter().copied()));
        Self { api_groups: vec![group.into()], resources, verbs, ..Self::default() }
    }

    /// Allows `verbs` on paths such as `/metrics`.
    pub fn urls(paths: &[&str], verbs: &[&str]) -> Self {
        Self {
            non_resource_urls: strings(paths.iter().copied()),
            verbs: strings(verbs.iter().copied()),
            ..Self::default()
        }
    }

    builder! {
        /// Limits the rule to an object of this name.
        add named(resource_names: impl Into<String>);
    }
}
