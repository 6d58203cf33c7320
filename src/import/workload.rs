//! A Deployment, DaemonSet or StatefulSet as a workload of the spec, with its name and selector pinned.

use serde_json::{Value, json};

use super::{Draft, Need, stub};
use crate::{
    model::{placeholder, placeholder::Part, resources::CONTAINER_LISTS},
    object::{
        common::Object,
        json::Json,
        kinds, names, olm,
        pod::{Container, Pod, Resources, Variable, Workload},
        quantity,
    },
};

/// The least limit for a request that has none.
const LEAST_LIMITS: [(&str, &str); 2] = [("cpu", "1"), ("memory", "1Gi")];
/// An invented limit is at least this many times the request.
const HEADROOM: i128 = 4;

/// A variable that tells an operator what to watch.
fn is_watch_variable(variable: Variable) -> bool {
    let name = variable.name();
    variable.field_path().is_some_and(|path| path.contains(olm::TARGETS))
        || (name.contains("WATCH") && (name.ends_with("NAMESPACE") || name.ends_with("NAMESPACES")))
}

pub fn watch_variable(workload: &Value) -> Option<Variable<'_>> {
    let containers = Workload(workload).pod().containers();
    containers.into_iter().flat_map(Container::env).find(|variable| is_watch_variable(*variable))
}

pub fn can_be_one(object: &Value) -> bool {
    let workload = Workload(object);
    kinds::WORKLOADS.contains(&object.kind())
        && Object(object).api_version() == "apps/v1"
        && !Object(object).has_namespace_field()
        && !kinds::is_hook(object)
        && workload.match_expressions().is_blank()
        && !workload.match_labels().is_blank()
        && workload.pod().0.is_object()
}

impl Draft {
    /// A spec makes a missing limit equal to its request, which could be far too low for an operator that has run
    /// without one. What a container does not request stays unlimited.
    pub(super) fn set_limits(&mut self, pod: &mut Value, about: &Value) {
        for list in CONTAINER_LISTS {
            for container in pod.list_mut(list).iter_mut().filter(|container| container.is_object()) {
                let about = stub(about.kind(), &format!("{}/{}", about.name(), Container(container).name()));
                let given = Container(container).resources().0.clone();
                let (requests, limits) = (Resources(&given).requests(), Resources(&given).limits());
                if !limits.is_object() && !limits.is_null() {
                    continue;
                }
                for (resource, request) in requests.entries().filter(|(name, _)| limits[name].is_null()) {
                    let Some((_, least)) = LEAST_LIMITS.into_iter().find(|(known, _)| known == resource) else {
                        self.note(
                            Need::Decide,
                            format!("A request for {resource} now has an equal limit."),
                            Some(&about),
                        );
                        continue;
                    };
                    let limit = match quantity::parse(request).map(|request| request.saturating_mul(HEADROOM)) {
                        Some(roomy) if Some(roomy) > quantity::parse(&json!(least)) => quantity::show(roomy),
                        _ => least.to_owned(),
                    };
                    container["resources"]["limits"][resource] = json!(limit);
                    let danger = if resource == "memory" { "killed" } else { "slowed" };
                    let what = format!(
                        "A container that requests {resource} without a limit now has the limit {limit}. It is \
                         {danger} if it needs more: set what it needs."
                    );
                    self.note(Need::Decide, what, Some(&about));
                }
            }
        }
    }

    /// `wired` is the variable that the spec's `watch` now fills.
    pub(super) fn workload(&mut self, mut object: Value, wired: Option<Variable>) -> Value {
        let about = stub(object.kind(), object.name());
        let (mut metadata, mut spec) = (object.take_key("metadata"), object.take_key("spec"));
        let (mut template, selector) = (spec.take_key("template"), spec.take_key("selector").take_key("matchLabels"));
        let (mut pod, mut pod_metadata) = (template.take_key("spec"), template.take_key("metadata"));
        self.set_limits(&mut pod, &about);
        if Pod(&pod).service_account_name().is_none() {
            self.changed("Its pods name the ServiceAccount that they had by default.", &about);
        }
        pod["serviceAccountName"] = json!(Pod(&pod).service_account());
        let watcher = wired.and_then(|wired| self.unwire(&mut pod, wired, &about));
        let containers = Pod(&pod).containers();
        let main = watcher
            .or(containers.iter().position(|container| container.name() == "manager"))
            .filter(|index| *index > 0);
        let mut pod_labels = pod_metadata.take_key("labels");
        selector.entries().for_each(|(key, _)| drop(pod_labels.take_key(key)));
        if about.kind() == "StatefulSet" && spec["serviceName"].is_null() {
            spec["serviceName"] = json!("");
        }
        let omits_replicas = about.kind() != "DaemonSet" && spec["replicas"].is_null();
        if !metadata["annotations"].is_blank() && about.kind() == "Deployment" {
            self.note_on_bundle(
                Need::Changed,
                "OLM cannot annotate a workload, so only the chart annotates these.",
                Some(&about),
            );
        }
        let entry = json!({
            "name": self.short_name(about.name()),
            "kind": about.kind(),
            "replicas": spec.take_key("replicas"),
            "omitReplicas": omits_replicas,
            "watches": if wired.is_some() && watcher.is_none() { Some(false) } else { None },
            "container": main.map(|index| containers[index].name()),
            "labels": metadata.take_key("labels"),
            "annotations": metadata.take_key("annotations"),
            "podLabels": pod_labels,
            "podAnnotations": pod_metadata.take_key("annotations"),
            "pod": pod,
            "spec": spec,
            "objectName": about.name(),
            "selector": selector,
        });
        metadata.take_key("name");
        for (rest, path) in [(metadata, "metadata"), (pod_metadata, "spec.template.metadata")] {
            rest.without_blanks()
                .entries()
                .for_each(|(field, _)| self.changed(format!("The field {path}.{field} is dropped."), &about));
        }
        entry.without_blanks()
    }

    /// Takes the variable out of the first container that has it, and gives that container's index.
    fn unwire(&mut self, pod: &mut Value, wired: Variable, about: &Value) -> Option<usize> {
        let is_wired = |variable: &Variable| {
            variable.name() == wired.name()
                && is_watch_variable(*variable)
                && variable.value() == wired.value()
                && variable.value_from().is_null() == wired.value_from().is_null()
        };
        let containers = Pod(pod).containers();
        let index = containers.iter().position(|container| container.env().iter().any(is_wired))?;
        let others = containers[index].env().into_iter().filter(|variable| !is_wired(variable));
        pod["containers"][index]["env"] = others.map(|variable| variable.0.clone()).collect();
        self.changed(format!("{} is now set from `watch`, as the first variable.", wired.name()), about);
        Some(index)
    }

    /// The object's name without the package's.
    fn short_name(&self, name: &str) -> String {
        let package = self.view().name();
        let fixed_text = |part| match part {
            Part::Text(text) => text,
            Part::Cut(cut) => cut.suffix,
            _ => "",
        };
        let plain = names::file_stem(&placeholder::parts(name).into_iter().map(fixed_text).collect::<String>())
            .replace('.', "-");
        let rest =
            plain.strip_prefix(package).filter(|rest| rest.is_empty() || rest.starts_with('-')).unwrap_or(&plain);
        let stem: String = Some(rest.trim_matches('-'))
            .filter(|rest| !rest.is_empty())
            .unwrap_or("manager")
            .chars()
            .take(40)
            .collect();
        let stem = stem.trim_end_matches('-');
        let is_free = |name: &String| !self.view().workloads().iter().any(|workload| workload.name() == name);
        [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{stem}-{number}")))
            .find(is_free)
            .unwrap_or_default()
    }
}
