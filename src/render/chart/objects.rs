//! What the template needs to know of one of the spec's further objects.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    accounts,
    condition::Condition,
    configuration,
    literal::{Writer, quoted},
    pods, splice, webhooks,
};
use crate::{
    model::{Model, Object, placeholder, placeholder::Part},
    object::{common, digest, json::Json, kinds, kinds::key, pod, pod::Pod},
};

/// Helm leaves a workload's volumes, and their data is of no use without its password.
pub fn secrets_beside_volumes(model: &Model) -> BTreeSet<&str> {
    let shipped = model.objects.iter().map(|extra| &extra.object);
    let shipped = shipped
        .filter_map(|object| Some((Pod::of(object)?, !pod::Workload(object).volume_claim_templates().is_empty())));
    let own = model.workloads.iter().map(|one| (Pod(&one.spec.pod), !one.spec.spec["volumeClaimTemplates"].is_blank()));
    let with_volumes =
        own.chain(shipped).filter(|(pod, has_templates)| *has_templates || pod.claims().next().is_some());
    with_volumes.flat_map(|(pod, _)| pod.secrets()).collect()
}

fn is_rbac(object: &Value) -> bool {
    kinds::group_of(common::Object(object).api_version()) == kinds::RBAC
}

/// A Job's name with a hash of all that its body depends on. What a user has not set adds nothing to the hash.
fn job_name(writer: Writer, name: &str, job: &Value) -> String {
    let model = writer.model;
    let mut body = job.clone();
    for field in ["apiVersion", "kind", "metadata"] {
        body.take_key(field);
    }
    let used = placeholder::values_used(&body);
    let tops: BTreeSet<_> = used.iter().filter_map(|name| name.split('.').next()).collect();
    let tops: String = tops.into_iter().map(|name| format!(" {}", quoted(name))).collect();
    let content = quoted(&digest::sha256(body.to_string().as_bytes())[..16]);
    let changes_with_chart = |part: &Part| {
        let is_image = part.value_name().and_then(|name| model.values.get(name)).is_some_and(|value| value.is_image);
        is_image || matches!(part, Part::Image | Part::Version)
    };
    let parts = placeholder::parts_within(&body).into_iter().filter(changes_with_chart);
    let mut more: BTreeSet<_> = parts.filter_map(|part| writer.operand(part)).collect();
    more.insert(format!(r#"(include "{}.imageSettings" $)"#, writer.chart));
    let account = accounts::reference(writer, Pod::of(job).map(Pod::service_account).unwrap_or_default());
    if let Some(Part::ServiceAccount(workload)) = placeholder::whole(&account) {
        let owner = model.chart_workloads().filter(|it| it.spec.name == workload && accounts::has_settings(writer, it));
        more.extend(owner.map(|owner| format!(r#"({}.name | default "")"#, accounts::settings_of(writer, owner))));
    }
    let more = Vec::from_iter(more).join(" ");
    format!(
        r#"(print (trunc 56 {name}) "-" (print {content} (pick .Values{tops} | toJson) {more} | sha256sum | trunc 6))"#
    )
}

/// Adds the checksum of what the pods of a Deployment, DaemonSet or StatefulSet read.
fn restart_on_change(writer: Writer, object: &mut Value) {
    let is_replaced = kinds::WORKLOADS.contains(&object.kind());
    let inputs = Pod::of(object).filter(|_| is_replaced).map(|pod| configuration::of_pod(writer, pod.0));
    let Some(inputs) = inputs.filter(|inputs| !inputs.is_empty()) else { return };
    let template = &mut object["spec"]["template"];
    if !template["metadata"].is_string() && !template["metadata"]["annotations"].is_string() {
        let checksum = format!(r#"(include "{}.checksum" (list $ ""{inputs}))"#, writer.chart);
        template["metadata"]["annotations"]["checksum/values"] = splice::expression(&checksum);
    }
}

/// The object, changed to follow the values that every chart has.
fn following_values(writer: Writer, extra: &Object) -> Value {
    let mut object = extra.object.clone();
    let is_at_home = extra.namespaced && !common::Object(&object).has_namespace_field();
    if is_at_home {
        restart_on_change(writer, &mut object);
    }
    if let Some(pod) = kinds::pod_mut(&mut object) {
        if is_at_home {
            accounts::follow_in_pod(writer, pod);
        }
        pods::follow_global_values(writer, pod);
    }
    if is_rbac(&object) {
        accounts::follow_in_binding(writer, &mut object, is_at_home);
    }
    if kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind()) {
        for webhook in object.list_mut("webhooks").iter_mut().filter(|it| placeholder::controls(it).is_empty()) {
            let name = webhook["name"].text().to_owned();
            webhooks::follow_values(writer, &name, webhook);
        }
    }
    object
}

pub fn context(writer: Writer, extra: &Object, beside_volumes: &BTreeSet<&str>) -> Result<Value> {
    let mut body = following_values(writer, extra);
    let head = json!({"apiVersion": body.take_key("apiVersion"), "kind": body.take_key("kind")});
    let mut metadata = body.take_key("metadata");
    let mut annotations = metadata.take_key("annotations").labels();
    let is_hook = annotations.contains_key(key::HOOK);
    if matches!(head.kind(), kinds::CLAIM | "Namespace") {
        annotations.entry(key::RESOURCE_POLICY.into()).or_insert("keep".into());
    }
    let own_kind = writer.index.crds.of(&extra.object).is_some();
    // A revision that has it as a hook, or lacks it, would have a rollback delete it with all that it owns.
    let outlives_helm = own_kind || (kinds::is_secret(&extra.object) && beside_volumes.contains(extra.object.name()));
    if outlives_helm && !annotations.contains_key(key::RESOURCE_POLICY) && !is_hook {
        annotations.insert(key::RESOURCE_POLICY.into(), "keep".into());
        annotations.insert(key::GOES_WITH_RELEASE.into(), "true".into());
    }
    let mut annotations = writer.dict(&annotations);
    let mut name = writer.expression(metadata.take_key("name").text());
    let is_job = head.kind() == "Job" && head["apiVersion"] == "batch/v1" && !is_hook;
    if is_job {
        name = job_name(writer, &name, &extra.object);
    }
    let mut conditions = vec![writer.switch(extra.when.as_deref())];
    if is_rbac(&head) && !is_hook {
        conditions.push(Condition::of(".Values.rbac.create"));
    }
    if let Some(owner) = accounts::owner(writer, extra) {
        let settings = accounts::settings_of(writer, owner);
        conditions.push(Condition::of(format!(r#"(ne (toString {settings}.create) "false")"#)));
        annotations += &format!("{settings}.annotations ");
        name = writer.expression(&Part::ServiceAccount(&owner.spec.name).source());
    }
    let namespace = match metadata.take_key("namespace").as_str() {
        Some(given) => format!(r#""namespace" {} "#, writer.expression(given)),
        None if extra.namespaced => String::new(),
        None => r#""namespace" "" "#.to_owned(),
    };
    Ok(json!({
        "when": Condition::all(conditions),
        "annotations": annotations,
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
