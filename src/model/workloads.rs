//! Workloads and hooks: what runs pods.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Crd, Mode, Resolver, placeholder, resources};
use crate::{
    object::{
        json::Json,
        names,
        pod::{Container, Pod, prepend_variable},
    },
    problem::{Place, suggest},
    spec,
    spec::{WorkloadKind, schema, shape},
};

const HELM_EVENTS: [&str; 9] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "pre-delete",
    "post-delete",
    "test",
];

pub struct Workload {
    /// With the rules split by scope, and the Lease's rules added.
    pub spec: spec::Workload,
    /// The index of the main container.
    pub main: usize,
    /// The variable in the main container that says what to watch.
    pub watch_variable: Option<String>,
    /// At its default, if it is a value.
    pub metrics_port: Option<u16>,
    pub place: Place,
}

impl Workload {
    pub fn kind(&self) -> String {
        format!("{:?}", self.spec.kind)
    }

    /// The ServiceAccount that the author named, for which none is generated.
    pub fn given_account(&self) -> Option<&str> {
        Pod(&self.spec.pod).service_account_name()
    }

    /// `None` only in a model with problems.
    pub fn main_container(&self) -> Option<Container<'_>> {
        Pod(&self.spec.pod).containers().get(self.main).copied()
    }

    /// The pod with the watch variable first, where the author's own variables can refer to it.
    pub fn pod_watching(&self, source: Value) -> Value {
        let mut pod = self.spec.pod.clone();
        if let (Some(variable), Some(container)) = (&self.watch_variable, pod.list_mut("containers").get_mut(self.main))
        {
            let mut entry = json!({"name": variable});
            crate::object::json::merge(&mut entry, &source);
            prepend_variable(container, entry);
        }
        pod
    }
}

impl Resolver<'_> {
    pub(super) fn workloads(&mut self, crds: &[Crd], modes: &[Mode]) -> Vec<Workload> {
        if self.spec.workloads.is_empty() {
            self.problems.error(self.at("workloads"), "nothing runs", "Add the operator as a workload.");
        }
        let mut names = BTreeSet::new();
        let mut workloads = Vec::new();
        for (index, entry) in self.spec.workloads.iter().enumerate() {
            let place = self.at(format!("workloads/{index}"));
            self.check_short_name(&entry.name, place.at("name"), &mut names);
            let is_same =
                |earlier: &spec::Workload| (earlier.kind, &earlier.object_name) == (entry.kind, &entry.object_name);
            if let Some(name) = entry.object_name.as_ref().filter(|_| self.spec.workloads[..index].iter().any(is_same))
            {
                self.problems.error(place.at("objectName"), format!("`{name}` is used twice"), "Rename one.");
            }
            let mut spec = entry.clone();
            self.settle_pod(&mut spec.pod, &place.at("pod"));
            self.check_metadata(&spec, &place);
            self.check_own_spec(&mut spec, &place.at("spec"));
            self.settle_rules(&mut spec, crds, &place);
            let main = self.main_container(&spec, &place);
            let container = spec.pod.list_mut("containers").get_mut(main).filter(|_| entry.watches != Some(false));
            let watch_variable = container
                .and_then(|container| self.wire_watch(container, modes, &place.at(format!("pod/containers/{main}"))));
            let metrics_port = entry.metrics_port.as_ref().map(|port| self.port(port, &place.at("metricsPort")));
            workloads.push(Workload { spec, main, watch_variable, metrics_port, place });
        }
        workloads
    }

    pub(super) fn hooks(&mut self) -> Vec<spec::Hook> {
        let mut names = BTreeSet::new();
        let mut hooks = self.spec.hooks.clone();
        for (index, (hook, entry)) in hooks.iter_mut().zip(&self.spec.hooks).enumerate() {
            let place = self.at(format!("hooks/{index}"));
            self.check_short_name(&entry.name, place.at("name"), &mut names);
            self.settle_pod(&mut hook.pod, &place.at("pod"));
            resources::fill_limits(&mut hook.pod);
            self.check_rules(&hook.rules, &place.at("rules"));
            self.check_rules(&hook.cluster_rules, &place.at("clusterRules"));
            if hook.events.is_empty() {
                self.problems.error(place.at("events"), "the hook would never run", suggest("", HELM_EVENTS));
            }
            for event in hook.events.iter().filter(|event| !HELM_EVENTS.contains(&event.as_str())) {
                self.problems.error(
                    place.at("events"),
                    format!("`{event}` is not one of Helm's events"),
                    suggest(event, HELM_EVENTS),
                );
            }
        }
        hooks
    }

    fn settle_pod(&mut self, pod: &mut Value, place: &Place) {
        if Pod(pod).containers().is_empty() {
            self.problems.error(place.at("containers"), "the pod has no container", "Add one.");
            *pod = json!({});
        }
        let original = pod.clone();
        let mut names = BTreeSet::new();
        for (pointer, container) in Pod(&original).located_containers() {
            let place = place.at(pointer);
            self.check_short_name(container.name(), place.at("name"), &mut names);
            match container.image() {
                None => self.problems.error(place.at("image"), "the container has no image", "Add it."),
                Some(image) if placeholder::occurs_in(image) => {
                    self.problems.error(
                        place.at("image"),
                        "an image is a chart value already",
                        "Remove the placeholder.",
                    );
                }
                Some(_) => {}
            }
        }
        self.check_placeholders(pod, place);
        resources::settle(pod, place, &mut self.problems);
    }

    fn main_container(&mut self, spec: &spec::Workload, place: &Place) -> usize {
        let Some(wanted) = &spec.container else { return 0 };
        let names = || Pod(&spec.pod).containers().into_iter().map(Container::name);
        names().position(|name| name == wanted).unwrap_or_else(|| {
            self.problems.error(
                place.at("container"),
                format!("the pod has no container `{wanted}`"),
                suggest(wanted, names()),
            );
            0
        })
    }

    fn check_metadata(&mut self, spec: &spec::Workload, place: &Place) {
        for (field, labels) in [("labels", &spec.labels), ("podLabels", &spec.pod_labels), ("selector", &spec.selector)]
        {
            self.check_labels(labels, &place.at(field));
        }
        let mut texts = json!({
            "annotations": spec.annotations,
            "podAnnotations": spec.pod_annotations,
            "objectName": spec.object_name,
        });
        self.check_placeholders(&mut texts, place);
        for (field, name) in [("objectName", &spec.object_name), ("leaderLease", &spec.leader_lease)] {
            let fits = |name: &str| names::is_dns_name(name) || (field == "objectName" && placeholder::occurs_in(name));
            if let Some(name) = name.as_ref().filter(|name| !fits(name)) {
                self.problems.error(
                    place.at(field),
                    format!("`{name}` is not an object's name"),
                    "Use lower-case letters, digits, `-` and `.`.",
                );
            }
        }
        if spec.kind == WorkloadKind::DaemonSet && spec.replicas.is_some() {
            self.problems.error(place.at("replicas"), "a DaemonSet runs one pod a node", "Remove it.");
        }
    }

    fn check_own_spec(&mut self, workload: &mut spec::Workload, place: &Place) {
        if workload.spec.is_null() {
            return;
        }
        for (field, home) in [("template", "pod"), ("selector", "selector"), ("replicas", "replicas")] {
            if !workload.spec.take_key(field).is_null() {
                self.problems.error(
                    place.at(field),
                    format!("`{field}` is generated"),
                    format!("Use the workload's own `{home}`."),
                );
            }
        }
        if let Some(root) = schema::builtin_schema("apps/v1", &format!("{:?}", workload.kind)) {
            let mut schema = schema::resolve(&root["properties"]["spec"], &root).0.clone();
            schema.take_key("required");
            schema["definitions"] = root["definitions"].clone();
            shape::check(&mut workload.spec, &schema, place, &self.spec.newer_fields, &mut self.problems);
        }
        self.check_placeholders(&mut workload.spec, place);
    }
}
