//! What runs, and what it may do.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Operand, Port, Rule, Scheme, Target, Trace, ValueName, Webhook, builder,
    builder::{with_names_first, without_unset},
};
use crate::{
    object::{
        json::{Json, Labels},
        pod::Pod,
    },
    problem::suggest,
};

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
    /// Leaves the number of pods out of the object, so that an upgrade does not undo what an autoscaler has set.
    pub(crate) omit_replicas: bool,
    /// Granted wherever the release watches, and in its own namespace. Those on paths, and on the cluster-scoped kinds
    /// of Kubernetes and of the package, are moved to `clusterRules`.
    pub(crate) rules: Vec<Rule>,
    /// Granted in the release's own namespace only.
    pub(crate) own_rules: Vec<Rule>,
    /// Granted in the whole cluster, in every install mode.
    pub(crate) cluster_rules: Vec<Rule>,
    /// Files of roles, such as controller-gen's `role.yaml`. A ClusterRole's rules join `rules`, and a Role's join
    /// `ownRules`.
    pub(crate) role_files: Vec<PathBuf>,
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
    #[serde(skip)]
    pub(crate) controller: Controller,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

/// What the controller was said to do, as far as it takes effect only when its workload joins a spec.
#[derive(Clone, Debug, Default)]
pub(crate) struct Controller {
    pub owned: Vec<Operand>,
    pub webhooks: Vec<Webhook>,
    pub events: Option<Rule>,
    pub reconciles_cluster_scoped: bool,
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
    #[track_caller]
    pub fn deployment(name: impl Into<String>, pod: impl Serialize) -> Self {
        let mut trace = Trace::here();
        Self { name: name.into(), pod: with_names_first(trace.json("/pod", pod)), trace, ..Self::default() }
    }

    /// A DaemonSet, which only a chart can hold.
    #[track_caller]
    pub fn daemon_set(name: impl Into<String>, pod: impl Serialize) -> Self {
        Self { kind: WorkloadKind::DaemonSet, ..Self::deployment(name, pod) }
    }

    /// A StatefulSet, which only a chart can hold.
    #[track_caller]
    pub fn stateful_set(name: impl Into<String>, pod: impl Serialize) -> Self {
        Self { kind: WorkloadKind::StatefulSet, ..Self::deployment(name, pod) }
    }

    /// Grants a rule in the release's own namespace only.
    #[must_use]
    #[track_caller]
    pub fn own_rule(mut self, rule: Rule) -> Self {
        let pointer = format!("/ownRules/{}", self.own_rules.len());
        if rule.cluster_scoped {
            let cause = format!("{} are cluster-scoped, so no namespace can grant them", rule.resources.join(", "));
            self.trace.error(&pointer, cause, "Use `cluster_rule`.");
        }
        self.trace.mark(pointer);
        self.own_rules.push(rule);
        self
    }

    /// Runs a container or an init container of the pod, other than the main one, only while a boolean value is true.
    #[must_use]
    #[track_caller]
    pub fn container_when(mut self, container: &str, value: impl ValueName<bool>) -> Self {
        let all = Pod(&self.pod).located_containers();
        match all.iter().find(|(_, known)| known.name() == container).map(|(pointer, _)| format!("/{pointer}")) {
            Some(pointer) => {
                self.trace.mark(format!("/pod{pointer}/when"));
                if let Some(Value::Object(fields)) = self.pod.pointer_mut(&pointer) {
                    fields.insert("when".into(), value.into_name().into());
                }
            }
            // The pod itself is reported.
            None if self.pod.is_blank() => {}
            None => {
                let remedy = suggest(container, all.iter().map(|(_, known)| known.name()));
                self.trace.error("/pod/when", format!("the pod has no container `{container}`"), remedy);
            }
        }
        self
    }

    /// The chart value that holds the port which serves Prometheus metrics.
    #[must_use]
    #[track_caller]
    pub fn metrics_port_from(mut self, value: impl ValueName<u16>) -> Self {
        self.trace.mark("/metricsPort");
        self.metrics_port = Some(Port::of_value(value));
        self
    }

    /// The metrics port speaks HTTPS.
    #[must_use]
    #[track_caller]
    pub fn metrics_over_https(mut self) -> Self {
        self.trace.mark("/metricsScheme");
        Self { metrics_scheme: Scheme::Https, ..self }
    }

    /// Further fields of the workload's own `spec`: JSON, or a `DeploymentSpec` or its like of any k8s-openapi version
    /// with the selector and the template at their defaults.
    #[must_use]
    #[track_caller]
    pub fn spec(mut self, spec: impl Serialize) -> Self {
        self.spec = without_unset(self.trace.json("/spec", spec), &["selector", "template"]);
        self
    }

    builder! {
        /// How many pods.
        some replicas(replicas: u32);
        /// Leaves the number of pods to an autoscaler.
        set omit_replicas(omit_replicas: bool);
        /// Grants a rule wherever the release watches, and in its own namespace.
        grant rule(rules);
        /// Grants a rule in the whole cluster.
        add cluster_rule(cluster_rules: Rule);
        /// Grants the rules in a file of roles, such as controller-gen's `role.yaml`.
        add role_file(role_files: impl Into<PathBuf>);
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
        /// Pins the object's name.
        some object_name(object_name: impl Into<String>);
        /// Pins a label of the selector.
        entry selector(selector);
        /// Puts it, with its permissions and webhooks, in one kind of package only.
        some only(target: Target);
        /// The boolean value that switches it on.
        switch when(when);
    }
}

/// A service account for pods that the operator starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
pub struct Account {
    /// Its name, the same in every release.
    pub(crate) name: String,
    /// Granted wherever the release watches, and in its own namespace. Unlike a workload's, those on cluster-scoped
    /// kinds are not moved: write them in `clusterRules`.
    pub(crate) rules: Vec<Rule>,
    /// Granted in the whole cluster.
    pub(crate) cluster_rules: Vec<Rule>,
    #[serde(skip)]
    pub(crate) trace: Trace,
}

impl Account {
    /// An account of this very name.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), trace: Trace::here(), ..Self::default() }
    }

    builder! {
        /// Grants a rule wherever the release watches, and in its own namespace.
        grant rule(rules);
        /// Grants a rule in the whole cluster.
        add cluster_rule(cluster_rules: Rule);
    }
}
