//! The values of one workload and its containers.

use serde_json::{Value, json};

use super::{
    super::{accounts, literal::Writer, ports, setting::Setting},
    shapes::{image, named_items, resources, text_map},
};
use crate::{
    model::{Model, Workload, placeholder},
    object::pod::{Container, Pod, Variable},
    spec::WorkloadKind,
};

/// The pod's fields that become values: value, field, meaning.
pub const POD_SETTINGS: [(&str, &str, &str); 6] = [
    ("nodeSelector", "nodeSelector", "Labels of the nodes that may run the pods."),
    ("tolerations", "tolerations", "Taints that the pods tolerate."),
    ("affinity", "affinity", "The pods' affinity."),
    ("topologySpreadConstraints", "topologySpreadConstraints", "How the pods spread."),
    ("priorityClassName", "priorityClassName", "The pods' priority class."),
    ("podSecurityContext", "securityContext", "The pods' security context."),
];

/// Values are not templates, so a field with a placeholder stays in the template.
pub fn is_liftable(field: &Value) -> bool {
    !placeholder::occurs_within(field)
}

fn or(value: &Value, blank: Value) -> Value {
    if value.is_null() { blank } else { value.clone() }
}

fn container(model: &Model, container: Container) -> Vec<Setting> {
    let taken: Vec<_> = container.env().into_iter().map(Variable::name).collect();
    let mut name = json!({"type": "string"});
    if !taken.is_empty() {
        // Server-side apply refuses two variables of one name.
        name["not"] = json!({"enum": taken});
    }
    let properties = json!({"name": name, "value": {"type": ["string", "number", "boolean", "null"]}, "valueFrom": {"type": ["object", "null"]}});
    let variable =
        json!({"type": "object", "required": ["name"], "additionalProperties": false, "properties": properties});
    let own_image = container.image().filter(|reference| !placeholder::occurs_in(reference));
    let mut settings =
        Vec::from_iter(own_image.map(|it| Setting::group("image", image(model, it, container.pull_policy()))));
    settings.extend([
        resources(container.resources().0),
        Setting::new(
            "extraEnv",
            "Further environment variables.",
            json!([]),
            json!({"type": ["array", "null"], "items": variable}),
        ),
        Setting::like("extraArgs", "Further arguments.", json!([])),
        named_items("extraVolumeMounts", "Further mounts, of extraVolumes.", &["name", "mountPath"]),
    ]);
    if is_liftable(container.security_context()) {
        settings.push(Setting::like(
            "securityContext",
            "The container's security context.",
            or(container.security_context(), json!({})),
        ));
    }
    settings
}

fn pod_additions() -> [Setting; 3] {
    let containers = json!({"type": ["array", "null"], "items": {"type": "object", "required": ["name"]}});
    let pod =
        json!({"type": ["object", "null"], "properties": {"containers": containers, "initContainers": containers}});
    let strategy = json!({"type": {"enum": ["RollingUpdate", "Recreate", "OnDelete", null]}, "rollingUpdate": {"type": ["object", "null"]}});
    let strategy = json!({"type": ["object", "null"], "additionalProperties": false, "properties": strategy});
    [
        named_items("extraVolumes", "Further volumes.", &["name"]),
        Setting::new("podSpec", "Any fields of the pods, merged last; containers by name.", json!({}), pod),
        Setting::new("updateStrategy", "How pods are replaced, in place of the chart's own way.", json!({}), strategy),
    ]
}

fn workload(writer: Writer, workload: &Workload) -> Vec<Setting> {
    let model = writer.model;
    let pod = workload.pod_watching(json!({}));
    let main = Container(&pod["containers"][workload.main]);
    let replicated = workload.spec.kind != WorkloadKind::DaemonSet;
    let mut settings = container(model, main);
    if replicated {
        let (about, count) = ("How many pods; null leaves that to an autoscaler.", workload.replicas());
        settings.push(Setting::new(
            "replicas",
            about,
            json!(count),
            json!({"type": ["integer", "null"], "minimum": 0}),
        ));
    }
    settings.extend([
        text_map("labels", "Labels of the workload."),
        text_map("annotations", "Annotations of the workload."),
        text_map("podLabels", "Labels of its pods."),
        text_map("podAnnotations", "Annotations of its pods."),
    ]);
    for (value, field, about) in POD_SETTINGS.into_iter().filter(|(_, field, _)| is_liftable(&pod[field])) {
        let blank = match field {
            "tolerations" | "topologySpreadConstraints" => json!([]),
            "priorityClassName" => json!(""),
            _ => json!({}),
        };
        settings.push(Setting::like(value, about, or(&pod[field], blank)));
    }
    settings.extend(pod_additions());
    if accounts::has_settings(writer, workload) {
        let account = vec![
            Setting::like("create", "Whether to create the service account.", true),
            Setting::like("name", "Its name, if not the chart's own.", ""),
            text_map("annotations", "Its annotations, such as a cloud identity."),
        ];
        settings.push(Setting::group("serviceAccount", account));
    }
    if replicated {
        let amount = || json!({"type": ["integer", "string", "null"]});
        let budget = vec![
            Setting::like("enabled", "", false),
            Setting::new("minAvailable", "Replaces maxUnavailable.", Value::Null, amount()),
            Setting::new("maxUnavailable", "", json!(1), amount()),
        ];
        settings.push(Setting::group("podDisruptionBudget", budget));
    }
    settings
}

fn network(writer: Writer, workload: &Workload) -> Vec<Setting> {
    let (about, ingress) = match ports::fixed(writer, workload) {
        Some(ports) if ports.is_empty() => ("What may reach the pods.", json!([])),
        Some(ports) => ("What may reach the pods.", json!([{"ports": ports}])),
        None => ("What may reach the pods: if null, anything, on their ports.", Value::Null),
    };
    let policy = vec![
        Setting::like("enabled", "", false),
        Setting::new("ingress", about, ingress, json!({"type": ["array", "null"]})),
        Setting::like("egress", "What the pods may reach: anything, if empty.", json!([])),
    ];
    let mut settings = vec![Setting::group("networkPolicy", policy)];
    if workload.metrics_port.is_some() {
        let monitor = vec![
            Setting::like("enabled", "Needs the Prometheus operator's CRD.", false),
            text_map("labels", "The labels that Prometheus selects by."),
            Setting::like("interval", "", "30s"),
            Setting::new("scheme", "", json!(workload.spec.metrics_scheme), json!({"enum": ["http", "https"]})),
            Setting::like("tlsConfig", "With https and none of this, the certificate is not verified.", json!({})),
            Setting::like("relabelings", "", json!([])),
            Setting::like("metricRelabelings", "", json!([])),
            Setting::like("endpoint", "Further fields of the endpoint, such as authorization.", json!({})),
        ];
        let service =
            Setting::group("service", vec![Setting::like("enabled", "A Service for the metrics port.", false)]);
        settings.push(Setting::group("metrics", vec![service, Setting::group("serviceMonitor", monitor)]));
    }
    settings
}

pub fn whole_workload(writer: Writer, of: &Workload) -> Vec<Setting> {
    let model = writer.model;
    let mut settings = workload(writer, of);
    settings.extend(network(writer, of));
    let main = of.main_container().map(Container::name);
    let others = Pod(&of.spec.pod).all_containers().into_iter().filter(|other| Some(other.name()) != main);
    let others: Vec<_> = others.map(|other| Setting::group(other.name(), container(model, other))).collect();
    settings.extend(
        (!others.is_empty())
            .then(|| Setting::repeat("containers", "The other containers, each as the main one above.", others)),
    );
    settings
}
