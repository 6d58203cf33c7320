//! What the pre-delete hook is told, and the least that it must be allowed.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::literal::Writer;
use crate::{
    model::{Model, Operand, OperandScope},
    object::{json, json::Json, kinds, names, rbac::PolicyRule},
    spec::{Rule, Target, WebhookType},
};

const CRDS: &str = "customresourcedefinitions";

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

fn may_create(model: &Model, group: &str, plural: &str) -> bool {
    let mut rules = model.workloads.iter().flat_map(|one| one.spec.rules.iter().chain(&one.spec.cluster_rules));
    rules.any(|rule| PolicyRule::of(&json!(rule)).allows("create", group, plural))
}

fn makes_secrets(model: &Model) -> bool {
    may_create(model, "", "secrets")
}

/// The groups and plurals of what the operator may create where it watches, and so may have its resources own.
fn dependents(model: &Model) -> BTreeSet<(String, String)> {
    // These are judged in another role, or are not worth keeping.
    const OTHERS: [&str; 4] = ["persistentvolumeclaims", "pods", "events", "leases"];
    let is_plain = |group: &str, plural: &str| {
        [plural].into_iter().chain(Some(group).filter(|group| !group.is_empty())).all(names::is_dns_name)
            && !OTHERS.contains(&plural)
            && !kinds::is_cluster_scoped_resource(group, plural)
            && !model.crds.iter().any(|crd| (crd.group(), crd.plural()) == (group, plural))
            && !group.ends_with("authorization.k8s.io")
    };
    let mut found = BTreeSet::new();
    for rule in model.workloads.iter().flat_map(|one| &one.spec.rules).map(|rule| PolicyRule::of(&json!(rule))) {
        for (group, plural) in
            rule.api_groups.iter().flat_map(|it| rule.resources.iter().map(move |plural| (it, plural)))
        {
            if is_plain(group, plural) && rule.resource_names.is_empty() && rule.allows("create", group, plural) {
                found.insert((group.clone(), plural.clone()));
            }
        }
    }
    found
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

pub fn context(writer: Writer, model: &Model) -> Result<Value> {
    let mut watched = data_rules(model);
    let dependents = dependents(model);
    watched.extend(
        dependents.iter().map(|(group, plural)| Rule::new(group, &[plural], &["get", "list", "patch", "delete"])),
    );
    let resources =
        dependents.iter().map(|(group, plural)| format!("{plural}.{group}").trim_end_matches('.').to_owned());
    let dependents = resources.collect::<Vec<_>>().join(" ");
    let marker = "dunnage-${dunnage.release}";
    let mut own = vec![
        Rule::new("", &["pods"], &["list"]),
        // Helm's records show whether it is uninstalling.
        Rule::new("", &["secrets", "configmaps"], &["get", "list"]),
        Rule::new("", &["configmaps"], &["patch"]).named(marker),
    ];
    own.extend(data_rules(model));
    let mut cluster = vec![Rule::new("", &["configmaps"], &["list"])];
    let deletes_cluster_scoped = model.crds.iter().any(|crd| !crd.namespaced())
        || model.operands.iter().any(|operand| operand.scope == OperandScope::Cluster);
    let mut holders = "namespaces persistentvolumes".to_owned();
    if deletes_cluster_scoped {
        if may_create(model, "apiextensions.k8s.io", CRDS) {
            holders += &format!(" {CRDS}");
            cluster.push(Rule::new("apiextensions.k8s.io", &[CRDS], &["list"]));
        }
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
    let named = |group: &str, resources: &[&str], name: &str, verbs: &[&str]| {
        let (resources, verbs) = (json!(resources), json!(verbs));
        format!(
            "\n- {{apiGroups: [{group}], resources: {resources}, resourceNames: [{{{{ {name} | quote }}}}], verbs: {verbs}}}"
        )
    };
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
        "needs_cluster": deletes_cluster_scoped || !webhooks.is_empty(),
        "dependents": dependents,
        "holders": holders,
        "makes_secrets": makes_secrets(model),
    }))
}
