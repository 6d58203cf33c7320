//! Workloads and hooks: what runs pods.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Crd, Resolver, placeholder, placeholder::Part, resources, resources::CONTAINER_LISTS, typing::Expected};
use crate::{
    input::Located,
    object::{
        json::Json,
        names,
        pod::{Container, Pod, prepend_variable},
    },
    problem::{Place, suggest},
    spec,
    spec::{Target, WorkloadKind, schema, shape},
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

#[derive(Clone)]
pub struct Workload {
    /// With the rules split by scope, and the Lease's rules added.
    pub spec: spec::Workload,
    /// The index of the main container.
    pub main: usize,
    /// The variable in the main container that says what to watch.
    pub watch_variable: Option<String>,
    /// At its default, if it is a value.
    pub metrics_port: Option<u16>,
    /// Each container's `when`, by its name.
    switches: BTreeMap<String, String>,
    /// Those of its `roleFiles`, whose rules `spec` has too.
    pub roles: Vec<Located>,
    pub place: Place,
}

impl Workload {
    pub fn kind(&self) -> String {
        format!("{:?}", self.spec.kind)
    }

    pub fn is_for(&self, target: Target) -> bool {
        target.holds(self.spec.target)
    }

    /// `None` where the object does not have the field.
    pub fn replicas(&self) -> Option<u32> {
        let has_field = self.spec.kind != WorkloadKind::DaemonSet && !self.spec.omit_replicas;
        has_field.then(|| self.spec.replicas.unwrap_or(1))
    }

    pub fn container_switch(&self, container: &str) -> Option<&str> {
        self.switches.get(container).map(String::as_str)
    }

    /// The `when` of each container that mounts a volume: it is there while any of them is. A volume that waits for a
    /// Secret of something switched off would keep the pod from starting.
    pub fn volume_switches(&self, volume: &str) -> Vec<Option<&str>> {
        let mounts = |container: &Container| container.volume_mounts().iter().any(|mount| mount.name() == volume);
        let users = Pod(&self.spec.pod).all_containers().into_iter().filter(mounts);
        let switches: Vec<_> = users.map(|container| self.container_switch(container.name())).collect();
        if switches.is_empty() { vec![None] } else { switches }
    }

    /// The ServiceAccount that the author named, for which none is generated.
    pub fn given_account(&self) -> Option<&str> {
        Pod(&self.spec.pod).service_account_name()
    }

    /// `None` only in a model with problems.
    pub fn main_container(&self) -> Option<Container<'_>> {
        Pod(&self.spec.pod).containers().get(self.main).copied()
    }

    /// The field of its update strategy, and what that holds. Server-side apply removes only what it has applied, and
    /// another type of strategy needs `rollingUpdate` removed. So this names that where the API server would fill it in.
    pub fn strategy(&self) -> (&'static str, Value) {
        let field = if self.spec.kind == WorkloadKind::Deployment { "strategy" } else { "updateStrategy" };
        let mut given = self.spec.spec[field].clone();
        let is_filled_in = match self.spec.kind {
            WorkloadKind::Deployment => given.is_blank() || given == json!({"type": "RollingUpdate"}),
            WorkloadKind::StatefulSet => given.is_blank(),
            // It may keep the field under any type.
            WorkloadKind::DaemonSet => false,
        };
        if is_filled_in {
            given = json!({"type": given["type"]}).without_blanks();
            given["rollingUpdate"] = json!({});
        }
        (field, given)
    }

    /// Whether it is a StatefulSet for which a Service is generated.
    pub fn needs_headless_service(&self) -> bool {
        self.spec.kind == WorkloadKind::StatefulSet && self.spec.spec["serviceName"].is_null()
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

/// Whether the name of its ServiceAccount is made of itself, directly or through other workloads' accounts.
fn has_circular_account(start: &Workload, all: &[Workload]) -> bool {
    let (mut open, mut seen) = (vec![start], BTreeSet::new());
    while let Some(workload) = open.pop() {
        for part in placeholder::parts(workload.given_account().unwrap_or_default()) {
            if let Part::ServiceAccount(name) = part
                && seen.insert(name)
            {
                open.extend(all.iter().find(|other| other.spec.name == name));
            }
        }
    }
    seen.contains(start.spec.name.as_str())
}

impl Resolver<'_> {
    /// `has_choice` says whether the operator can be in more than one install mode.
    pub(super) fn workloads(&mut self, crds: &[Crd], has_choice: bool) -> Vec<Workload> {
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
            self.fill_label_versions(spec.labels.values_mut().chain(spec.pod_labels.values_mut()));
            self.check_presence(entry, index, &place);
            self.check_own_spec(&mut spec, &place.at("spec"));
            let roles = self.read_roles(entry, &place);
            self.settle_rules(&mut spec, &roles, crds, &place);
            let main = self.main_container(&spec, &place);
            let switches = self.take_switches(&mut spec.pod, Some(main), &place.at("pod"));
            self.refuse_placeholders_in_settings(&spec.pod, &place.at("pod"));
            let container = spec.pod.list_mut("containers").get_mut(main).filter(|_| entry.watches != Some(false));
            let watch_variable = container.and_then(|container| {
                self.wire_watch(container, has_choice, &place.at(format!("pod/containers/{main}")))
            });
            let metrics_port = entry.metrics_port.as_ref().map(|port| self.port(port, &place.at("metricsPort")));
            workloads.push(Workload { spec, main, watch_variable, metrics_port, switches, roles, place });
        }
        workloads.iter().take(1).for_each(|operator| self.check_operator_image(operator));
        self.settle_shared_accounts(&mut workloads);
        workloads
    }

    /// Leaves no circle, even in a model with problems, so that a renderer can follow these names to their end.
    fn settle_shared_accounts(&mut self, workloads: &mut [Workload]) {
        for index in 0..workloads.len() {
            let workload = &workloads[index];
            if !has_circular_account(workload, workloads) {
                continue;
            }
            // Its own account is what a workload has anyway.
            if workload.given_account() != Some(&Part::ServiceAccount(&workload.spec.name).source()) {
                let cause = format!("the name of the ServiceAccount of `{}` depends on itself", workload.spec.name);
                let remedy = "Remove this, or name the account of a workload that has its own.";
                self.problems.error(workload.place.at("pod/serviceAccountName"), cause, remedy);
            }
            workloads[index].spec.pod.take_key("serviceAccountName");
        }
    }

    fn check_presence(&mut self, entry: &spec::Workload, index: usize, place: &Place) {
        self.check_switch(entry.when.as_deref(), place.at("when"));
        for (field, is_given) in [("when", entry.when.is_some()), ("target", entry.target.is_some())] {
            if index == 0 && is_given {
                let cause = "the first workload is the operator, which every package runs";
                self.problems.error(place.at(field), cause, "Remove this, or put the operator first.");
            }
        }
    }

    /// Takes each container's `when` out of the pod. `main` is `None` in a hook, whose containers have none.
    fn take_switches(&mut self, pod: &mut Value, main: Option<usize>, place: &Place) -> BTreeMap<String, String> {
        let mut switches = BTreeMap::new();
        for list in CONTAINER_LISTS {
            for (index, container) in pod.list_mut(list).iter_mut().enumerate() {
                let Value::String(when) = container.take_key("when") else { continue };
                let place = place.at(format!("{list}/{index}/when"));
                if main.is_none_or(|main| (list, index) == ("containers", main)) {
                    let remedy = "Put `when` on its workload or hook.";
                    self.problems.error(place, "this container cannot be switched off by itself", remedy);
                } else {
                    self.check_switch(Some(&when), place);
                    switches.insert(Container(container).name().to_owned(), when);
                }
            }
        }
        switches
    }

    fn refuse_placeholders_in_settings(&mut self, pod: &Value, place: &Place) {
        for (pointer, container) in Pod(pod).located_containers() {
            for field in ["resources", "imagePullPolicy"] {
                if placeholder::occurs_within(&container.0[field]) {
                    let cause = format!("`{field}` is a chart value already");
                    self.problems.error(place.at(format!("{pointer}/{field}")), cause, "Remove the placeholder.");
                }
            }
        }
    }

    pub(super) fn hooks(&mut self) -> Vec<spec::Hook> {
        let mut names = BTreeSet::new();
        let mut hooks = self.spec.hooks.clone();
        for (index, (hook, entry)) in hooks.iter_mut().zip(&self.spec.hooks).enumerate() {
            let place = self.at(format!("hooks/{index}"));
            self.check_short_name(&entry.name, place.at("name"), &mut names);
            self.settle_pod(&mut hook.pod, &place.at("pod"));
            self.take_switches(&mut hook.pod, None, &place.at("pod"));
            self.check_switch(entry.when.as_deref(), place.at("when"));
            resources::fill_limits(&mut hook.pod);
            self.check_rules(&hook.rules, &place.at("rules"));
            self.check_rules(&hook.cluster_rules, &place.at("clusterRules"));
            if hook.target == Some(Target::Manifests) {
                self.problems.error(place.at("target"), "only Helm runs hooks", "Write `helm`.");
            }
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
        self.require_literal_containers(pod, place);
        if Pod(pod).containers().is_empty() {
            self.problems.error(place.at("containers"), "the pod has no container", "Add one.");
            *pod = json!({});
        }
        self.fill_image_versions(pod);
        let original = pod.clone();
        let mut names = BTreeSet::new();
        for (pointer, container) in Pod(&original).located_containers() {
            let place = place.at(pointer);
            self.check_short_name(container.name(), place.at("name"), &mut names);
            match container.image() {
                None => self.problems.error(place.at("image"), "the container has no image", "Add it."),
                Some(image) => self.check_image(image, place.at("image")),
            }
        }
        self.check_placeholders(pod, place);
        if placeholder::occurs_within(pod) {
            self.type_placeholders(pod, Expected::pod(), place);
        }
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
        } else if spec.omit_replicas && spec.replicas.is_some() {
            self.problems.error(place.at("replicas"), "`omitReplicas` leaves this out", "Remove one of the two.");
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
            self.check_placeholders(&mut workload.spec, place);
            self.type_placeholders(&mut workload.spec, Expected::of(&schema), place);
        }
    }
}
