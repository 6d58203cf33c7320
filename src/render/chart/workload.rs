//! What the templates need to know of a workload, a hook and an extra object.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    literal::{Writer, quoted},
    values::{POD_SETTINGS, is_liftable},
};
use crate::{
    model::{CERTIFICATE_FOLDER, Model, Object, Workload, placeholder, resources::CONTAINER_LISTS},
    object::{
        digest,
        json::Json,
        kinds,
        kinds::key,
        pod,
        pod::{Container, Pod},
    },
    spec::{Hook, Rule, Target, WorkloadKind},
};

/// Stand-ins for what only the template can say, swapped in after the YAML is written.
const WATCHED: &str = "dunnage-watched-namespaces-stand-in";
const CERTIFICATE: &str = "dunnage-certificate-secret-stand-in";

fn grants(writer: Writer, lists: &[(&str, &[Rule])]) -> Result<Vec<Value>> {
    let given = lists.iter().filter(|(_, rules)| !rules.is_empty());
    given.map(|(field, rules)| Ok(json!({"field": field, "rules": writer.yaml(&json!(rules), 0)?}))).collect()
}

fn container(writer: Writer, mut container: Value, values: String) -> Result<Value> {
    let name = container.take_key("name");
    let (args, env) = (container.take_key("args"), container.take_key("env"));
    for field in ["image", "imagePullPolicy", "resources"] {
        container.take_key(field);
    }
    if is_liftable(Container(&container).security_context()) {
        container.take_key("securityContext");
    }
    let watched = format!(r#"{{{{ include "{}.watched" . | quote }}}}"#, writer.chart);
    Ok(json!({
        "values": values,
        "name": quoted(name.text()),
        "args": writer.yaml(&args, 12)?,
        "env": writer.yaml(&env, 12)?.replace(WATCHED, &watched),
        "rest": writer.yaml(&container, 10)?,
    }))
}

/// Moves the containers out of `pod`. `main` is the index of the one that has the workload's own values.
fn take_containers(writer: Writer, pod: &mut Value, main: usize) -> Result<Vec<Value>> {
    let mut container_lists = Vec::new();
    for field in CONTAINER_LISTS {
        let mut containers = Vec::new();
        for (index, entry) in pod.take_key(field).list().iter().enumerate() {
            let is_main = field == "containers" && index == main;
            let own = if is_main {
                "$values".to_owned()
            } else {
                format!("index $values.containers {}", quoted(Container(entry).name()))
            };
            containers.push(container(writer, entry.clone(), own)?);
        }
        container_lists.extend((!containers.is_empty()).then(|| json!({"field": field, "containers": containers})));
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

pub fn workload(writer: Writer, model: &Model, workload: &Workload) -> Result<Value> {
    let (chart, spec) = (writer.chart, &workload.spec);
    let first = model.workloads.first().is_some_and(|first| first.spec.name == spec.name);
    let values = if first { ".Values".to_owned() } else { format!("(index .Values.workloads {})", quoted(&spec.name)) };
    let mut pod = workload.pod_watching(json!({"value": WATCHED}));
    if model.serves_webhooks(workload) {
        pod.push_to("volumes", json!({"name": "webhook-certificate", "secret": {"secretName": CERTIFICATE}}));
        let mount = json!({"name": "webhook-certificate", "mountPath": CERTIFICATE_FOLDER, "readOnly": true});
        pod["containers"][workload.main].push_to("volumeMounts", mount);
    }
    let container_lists = take_containers(writer, &mut pod, workload.main)?;
    let pod_settings = take_settings(&mut pod);
    pod.take_key("serviceAccountName");
    let pull_secrets = pod.take_key("imagePullSecrets");
    let configuration =
        model.objects_for(Target::Helm).filter(|extra| matches!(extra.object.kind(), "ConfigMap" | "Secret"));
    let read_values = placeholder::values_used(&configuration.map(|extra| extra.object.clone()).collect());
    let generated_name = format!(r#"include "{chart}.name" (list . {})"#, quoted(&spec.name));
    let certificate = format!(r#"{{{{ include "{chart}.name" (list . "webhook-tls") | quote }}}}"#);
    Ok(json!({
        "name": spec.name,
        "kind": workload.kind(),
        "object_name": spec.object_name.as_ref().map_or(generated_name, |name| writer.expression(name)),
        "given_account": workload.given_account().map(|name| writer.expression(name)),
        "values": values,
        "selector": writer.dict(&model.selector(workload, "${dunnage.release}")).trim_end(),
        "labels": writer.dict(&spec.labels),
        "annotations": writer.dict(&spec.annotations),
        "pod_labels": writer.dict(&spec.pod_labels),
        "pod_annotations": writer.dict(&spec.pod_annotations),
        "headless": spec.kind == WorkloadKind::StatefulSet && spec.spec["serviceName"].is_null(),
        "spec": writer.yaml(&spec.spec, 2)?,
        "config_checksum": read_values.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(" "),
        "pod_settings": pod_settings,
        "own_pull_secrets": writer.yaml(&pull_secrets, 8)?,
        "container_lists": container_lists,
        "pod": writer.yaml(&pod, 6)?.replace(CERTIFICATE, &certificate),
        "metrics_port": workload.metrics_port,
        "grants": grants(writer, &[("rules", &spec.rules), ("ownRules", &spec.own_rules), ("clusterRules", &spec.cluster_rules)])?,
    }))
}

/// For `rbac.yaml`, which takes it as a workload without pods.
pub fn account(writer: Writer, account: &crate::Account) -> Result<Value> {
    let grants = grants(writer, &[("rules", &account.rules), ("clusterRules", &account.cluster_rules)])?;
    Ok(json!({"name": format!("account.{}", account.name), "fixed_account": account.name, "grants": grants}))
}

pub fn hook(writer: Writer, hook: &Hook) -> Result<Value> {
    let mut pod = hook.pod.clone();
    let account = pod.take_key("serviceAccountName");
    if pod["restartPolicy"].is_null() {
        pod["restartPolicy"] = json!("Never");
    }
    let inherited =
        ["nodeSelector", "tolerations", "imagePullSecrets"].into_iter().filter(|field| pod[field].is_null());
    Ok(json!({
        "name": hook.name,
        "events": hook.events,
        "weight": hook.weight,
        "given_account": account.as_str().map(|name| writer.expression(name)),
        "grants": grants(writer, &[("rules", &hook.rules), ("clusterRules", &hook.cluster_rules)])?,
        "inherited": inherited.collect::<Vec<_>>(),
        "pod": writer.yaml(&pod, 6)?,
    }))
}

/// Helm leaves a workload's volumes, and their data is of no use without its password.
fn is_read_beside_volume(model: &Model, secret: &Value) -> bool {
    let shipped = model.objects.iter().map(|extra| &extra.object);
    let shipped = shipped
        .filter_map(|object| Some((Pod::of(object)?, !pod::Workload(object).volume_claim_templates().is_empty())));
    let own = model.workloads.iter().map(|one| (Pod(&one.spec.pod), !one.spec.spec["volumeClaimTemplates"].is_blank()));
    let mut pods = own.chain(shipped);
    kinds::is_secret(secret)
        && pods.any(|(pod, has_templates)| {
            (has_templates || pod.claims().next().is_some()) && pod.secrets().any(|name| name == secret.name())
        })
}

pub fn object(writer: Writer, model: &Model, extra: &Object) -> Result<Value> {
    let mut body = extra.object.clone();
    let head = json!({"apiVersion": body.take_key("apiVersion"), "kind": body.take_key("kind")});
    let mut metadata = body.take_key("metadata");
    let mut annotations = metadata.take_key("annotations").labels();
    if matches!(head.kind(), kinds::CLAIM | "Namespace") {
        annotations.entry(key::RESOURCE_POLICY.into()).or_insert("keep".into());
    }
    let own_kind = model.crds.iter().any(|crd| kinds::defines(&crd.definition, &extra.object));
    // A revision that has it as a hook, or lacks it, would have a rollback delete it with all that it owns.
    let outlives_helm = own_kind || is_read_beside_volume(model, &extra.object);
    if outlives_helm && !annotations.contains_key(key::RESOURCE_POLICY) && !annotations.contains_key(key::HOOK) {
        annotations.insert(key::RESOURCE_POLICY.into(), "keep".into());
        annotations.insert(key::GOES_WITH_RELEASE.into(), "true".into());
    }
    let is_job = head.kind() == "Job" && head["apiVersion"] == "batch/v1" && !annotations.contains_key(key::HOOK);
    let mut name = writer.expression(metadata.take_key("name").text());
    if is_job {
        let used: String = placeholder::values_used(&body).iter().map(|name| format!(" {}", quoted(name))).collect();
        let content = quoted(&digest::sha256(body.to_string().as_bytes())[..16]);
        name = format!(
            r#"(print (trunc 56 {name}) "-" (print {content} (pick .Values{used} | toJson) | sha256sum | trunc 6))"#
        );
    }
    let namespace = match metadata.take_key("namespace").as_str() {
        Some(given) => format!(r#""namespace" {} "#, writer.expression(given)),
        None if extra.namespaced => String::new(),
        None => r#""namespace" "" "#.to_owned(),
    };
    Ok(json!({
        "when": extra.when,
        "annotations": writer.dict(&annotations),
        "own_kind": own_kind.then(|| format!("{}/{}", head["apiVersion"].text(), head.kind())),
        "is_job": is_job,
        "head": writer.plain_yaml(&head, 0)?,
        "name": name,
        "namespace": namespace,
        "labels": writer.dict(&metadata.take_key("labels").labels()).trim_end(),
        "metadata": writer.yaml(&metadata, 2)?,
        "body": writer.yaml(&body, 0)?,
    }))
}
