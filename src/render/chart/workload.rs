//! What the templates need to know of a workload.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    access, accounts,
    condition::Condition,
    configuration,
    literal::{Writer, quoted},
    pods, ports, splice,
    values::{POD_SETTINGS, is_liftable},
    webhooks,
};
use crate::{
    model::{CERTIFICATE_FOLDER, Workload, placeholder, placeholder::Part, resources::CONTAINER_LISTS},
    object::{
        json::Json,
        pod::{Container, Pod},
    },
};

/// The expression of a container's image, and that of its pull policy.
fn image(writer: Writer, container: Container) -> (String, String) {
    let image = container.image().unwrap_or_default();
    let followed = match placeholder::whole(image) {
        Some(Part::Image) => "$.Values.image".to_owned(),
        Some(Part::Value(name)) => access::path(name),
        _ => return (writer.image("$container.image", image), "$container.image.pullPolicy".to_owned()),
    };
    (writer.expression(image), container.pull_policy().map_or(format!("{followed}.pullPolicy"), quoted))
}

fn container(writer: Writer, workload: &Workload, mut container: Value, is_main: bool) -> Result<Value> {
    let (image, pull_policy) = image(writer, Container(&container));
    let limits = Container(&container).resources().limits().entries();
    let limits: String = limits.map(|(name, _)| format!(" {}", quoted(name))).collect();
    pods::mirror_related_images(writer, &mut container);
    let name = container.take_key("name");
    let (args, env) = (container.take_key("args"), container.take_key("env"));
    for field in ["image", "imagePullPolicy", "resources"] {
        container.take_key(field);
    }
    if is_liftable(Container(&container).security_context()) {
        container.take_key("securityContext");
    }
    splice::extend_list(writer.chart, &mut container, "volumeMounts", "$container.extraVolumeMounts");
    Ok(json!({
        "is_main": is_main,
        "when": writer.switch(workload.container_switch(name.text())),
        "name": quoted(name.text()),
        "image": image,
        "pull_policy": pull_policy,
        "limits": limits,
        "args": writer.yaml(&args, 6)?,
        "env": writer.yaml(&env, 6)?,
        "rest": writer.yaml(&container, 4)?,
    }))
}

/// Moves the containers out of `pod`.
fn take_containers(writer: Writer, workload: &Workload, pod: &mut Value) -> Result<Vec<Value>> {
    let mut container_lists = Vec::new();
    for field in CONTAINER_LISTS {
        let mut containers = Vec::new();
        for (index, entry) in pod.take_key(field).list().iter().enumerate() {
            containers.push(container(
                writer,
                workload,
                entry.clone(),
                (field, index) == ("containers", workload.main),
            )?);
        }
        if !containers.is_empty() {
            container_lists.push(json!({"field": field, "containers": containers}));
        }
    }
    Ok(container_lists)
}

/// Removes the fields of `pod` that are values of the chart.
fn take_settings(pod: &mut Value) -> Vec<Value> {
    let mut pod_settings = Vec::new();
    for (value, field, _) in POD_SETTINGS {
        if is_liftable(&pod[field]) {
            pod.take_key(field);
            pod_settings.push(json!({"value": value, "field": field}));
        }
    }
    pod_settings
}

/// The pod with what the chart adds to it, and with each volume under its condition.
fn wired_pod(writer: Writer, workload: &Workload) -> Value {
    let chart = writer.chart;
    let mut pod =
        workload.pod_watching(json!({"value": splice::expression(&format!(r#"(include "{chart}.watched" $)"#))}));
    let mut volumes = Vec::new();
    for volume in pod["volumes"].list() {
        let switches = workload.volume_switches(volume["name"].text());
        volumes
            .extend(Condition::any(switches.into_iter().map(|when| writer.switch(when))).enclose(vec![volume.clone()]));
    }
    if writer.model.serves_webhooks(workload) {
        let serves = webhooks::is_served_by(writer, workload);
        let secret = splice::expression(&format!(r#"(include "{chart}.name" (list $ "webhook-tls"))"#));
        volumes.extend(serves.enclose(vec![json!({"name": "webhook-certificate", "secret": {"secretName": secret}})]));
        let mount = json!({"name": "webhook-certificate", "mountPath": CERTIFICATE_FOLDER, "readOnly": true});
        for item in serves.enclose(vec![mount]) {
            pod["containers"][workload.main].push_to("volumeMounts", item);
        }
    }
    pod["volumes"] = volumes.into();
    pod.take_key("serviceAccountName");
    splice::extend_list(chart, &mut pod, "volumes", "$values.extraVolumes");
    pods::add_pull_secrets(writer, &mut pod);
    pod
}

pub fn context(writer: Writer, workload: &Workload) -> Result<Value> {
    let (chart, model, spec) = (writer.chart, writer.model, &workload.spec);
    let mut pod = wired_pod(writer, workload);
    let container_lists = take_containers(writer, workload, &mut pod)?;
    let pod_settings = take_settings(&mut pod);
    let optional = Pod(&spec.pod).all_containers().into_iter().map(Container::name);
    let optional = optional.filter(|name| workload.container_switch(name).is_some());
    let (strategy_field, strategy) = workload.strategy();
    let mut own_spec = spec.spec.clone();
    own_spec.take_key(strategy_field);
    let strategy = json!({strategy_field: strategy}).without_blanks();
    let generated_name = format!(r#"include "{chart}.name" (list . {})"#, quoted(&spec.name));
    let rules = [("rules", &spec.rules[..]), ("ownRules", &spec.own_rules), ("clusterRules", &spec.cluster_rules)];
    Ok(json!({
        "name": spec.name,
        "kind": workload.kind(),
        "when": writer.runs(workload),
        "object_name": spec.object_name.as_ref().map_or(generated_name, |name| writer.expression(name)),
        "given_account": accounts::given(writer, workload),
        "values": writer.values_of(workload),
        "selector": writer.dict(&model.selector(workload, "${dunnage.release}")).trim_end(),
        "labels": writer.dict(&spec.labels),
        "annotations": writer.dict(&spec.annotations),
        "pod_labels": writer.dict(&spec.pod_labels),
        "pod_annotations": writer.dict(&spec.pod_annotations),
        "headless": workload.needs_headless_service(),
        "spec": writer.yaml(&own_spec, 2)?,
        "strategy_field": strategy_field,
        "strategy": writer.yaml(&strategy, 2)?,
        "configuration": configuration::of_workload(writer, workload),
        "pod_settings": pod_settings,
        "container_lists": container_lists,
        "optional_containers": optional.map(|name| format!(" {}", quoted(name))).collect::<String>(),
        "pod": writer.yaml(&pod, 0)?,
        "varying_ports": ports::varying(writer, workload),
        "metrics_port": spec.metrics_port.as_ref().map(|port| writer.port(port)),
        "metrics_scheme": spec.metrics_scheme,
        "grants": accounts::grants(writer, &rules)?,
    }))
}
