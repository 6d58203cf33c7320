//! What the pre-delete hook is told, and the least that it must be allowed.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::literal::Writer;
use crate::{
    model::{Model, Operand, OperandScope},
    object::{json, json::Json, kinds, roles::PolicyRule},
    spec::{Rule, Target, WebhookType},
};

/// A line of the marker's `operands`.
pub fn operand_line(operand: &Operand) -> String {
    let labels = || format!("labels:{}", json::selector(&operand.labels));
    let selector = operand.name.as_ref().map_or_else(labels, |name| format!("name:{name}"));
    let resource = format!("{}.{}", operand.plural, operand.group);
    format!("{} {} {selector}", resource.trim_end_matches('.'), json!(operand.scope).text())
}

/// The kind and the name, as an expression, of each webhook configuration in the chart.
fn webhook_configurations(writer: Writer, model: &Model) -> Vec<(String, String)> {
    let generated = [WebhookType::Validating, WebhookType::Mutating].into_iter().zip(kinds::WEBHOOK_CONFIGURATIONS);
    let generated = generated.filter(|(wanted, _)| model.webhooks.iter().any(|webhook| webhook.r#type == *wanted));
    let given = model
        .objects_for(Target::Helm)
        .map(|extra| &extra.object)
        .filter(|object| kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind()));
    let all = generated
        .map(|(_, kind)| (kind, "${dunnage.clustername}"))
        .chain(given.map(|object| (object.kind(), object.name())));
    all.map(|(kind, name)| (kinds::guess_plural(kind), writer.expression(name))).collect()
}

fn makes_secrets(model: &Model) -> bool {
    let mut rules = model.workloads.iter().flat_map(|one| one.spec.rules.iter().chain(&one.spec.cluster_rules));
    rules.any(|rule| PolicyRule(&json!(rule)).allows("create", "", "secrets"))
}

/// To see which data garbage collection would take along, and to cut it loose.
fn data_rules(model: &Model) -> Vec<Rule> {
    let data: &[&str] =
        if makes_secrets(model) { &["persistentvolumeclaims", "secrets"] } else { &["persistentvolumeclaims"] };
    vec![
        // Admission may demand `delete` of whoever changes owner references, as on OpenShift.
        Rule::new("", data, &["get", "list", "patch", "delete"]),
        Rule::new("apps", &["statefulsets"], &["get", "list", "patch"]),
        Rule::new("apps", &["deployments", "replicasets", "daemonsets"], &["list"]),
        Rule::new("batch", &["jobs", "cronjobs"], &["list"]),
        Rule::new("", &["pods"], &["list"]),
    ]
}

fn deletes_cluster_scoped(model: &Model) -> bool {
    model.crds.iter().any(|crd| !crd.namespaced())
        || model.operands.iter().any(|operand| operand.scope == OperandScope::Cluster)
}

/// The hook's rules, by where they hold.
struct Rules {
    watched: Vec<Rule>,
    own: Vec<Rule>,
    cluster: Vec<Rule>,
}

fn rules(model: &Model) -> Rules {
    let mut watched = data_rules(model);
    let marker = "dunnage-${dunnage.release}";
    let mut own = vec![
        Rule::new("", &["pods"], &["list"]),
        // Helm's records show whether it is uninstalling.
        Rule::new("", &["secrets", "configmaps"], &["get", "list"]),
        Rule::new("", &["configmaps"], &["patch"]).named(marker),
    ];
    own.extend(data_rules(model));
    let mut cluster = vec![Rule::new("", &["configmaps"], &["list"])];
    if deletes_cluster_scoped(model) {
        cluster.extend(data_rules(model));
        cluster.push(Rule::new("", &["namespaces", "persistentvolumes"], &["list"]));
    }
    let mut stashes = Rule::new("", &["configmaps"], &["delete"]);
    for crd in &model.crds {
        let drain = Rule::new(crd.group(), &[crd.plural()], &["get", "list", "patch", "delete", "deletecollection"]);
        if crd.namespaced() {
            watched.push(drain);
            // A CRD is deleted only if no resource of it remains anywhere.
            cluster.push(Rule::new(crd.group(), &[crd.plural()], &["list"]));
        } else {
            cluster.push(drain);
        }
        stashes = stashes.named(format!("{marker}-{}", crd.name()));
    }
    own.extend((!model.crds.is_empty()).then_some(stashes));
    for operand in &model.operands {
        let mut rule = Rule::new(&operand.group, &[&operand.plural], &["get", "list", "patch", "delete"]);
        rule.resource_names.extend(operand.name.clone());
        match operand.scope {
            OperandScope::Watched => watched.push(rule),
            OperandScope::Own => own.push(rule),
            OperandScope::Cluster => cluster.push(rule),
        }
    }
    Rules { watched, own, cluster }
}

/// A further line of a list of rules, for one object whose `name` is an expression.
fn named(group: &str, resources: &[&str], name: &str, verbs: &[&str]) -> String {
    let (resources, verbs) = (json!(resources), json!(verbs));
    format!(
        "\n- {{apiGroups: [{group}], resources: {resources}, resourceNames: [{{{{ {name} | quote }}}}], verbs: {verbs}}}"
    )
}

pub fn context(writer: Writer, model: &Model) -> Result<Value> {
    let Rules { watched, own, cluster } = rules(model);
    let mut own_rules = writer.yaml(&json!(own), 0)?;
    for workload in &model.workloads {
        let name = format!(r#"include "{}.{}.name" ."#, writer.chart, workload.spec.name);
        own_rules += &match kinds::guess_plural(&workload.kind()).as_str() {
            "daemonsets" => named("apps", &["daemonsets"], &name, &["get", "delete"]),
            plural => {
                named("apps", &[plural], &name, &["get"])
                    + &named("apps", &[&format!("{plural}/scale")], &name, &["get", "patch"])
            }
        };
    }
    let webhooks = webhook_configurations(writer, model);
    let mut cluster_rules = writer.yaml(&json!(cluster), 0)?;
    cluster_rules.extend(
        webhooks.iter().map(|(plural, name)| named("admissionregistration.k8s.io", &[plural], name, &["delete"])),
    );
    Ok(json!({
        "watched_rules": writer.yaml(&json!(watched), 0)?,
        "own_rules": own_rules,
        "cluster_rules": cluster_rules,
        "webhooks": webhooks.iter().map(|(plural, name)| format!(r#"(print "{plural}/" {name})"#)).collect::<BTreeSet<_>>(),
        "needs_cluster": deletes_cluster_scoped(model) || !webhooks.is_empty(),
        "makes_secrets": makes_secrets(model),
    }))
}
