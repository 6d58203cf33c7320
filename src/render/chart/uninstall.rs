//! What the pre-delete hook is told, and the least that it must be allowed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{condition::Condition, literal::Writer, webhooks};
use crate::{
    model::{Model, Operand, OperandScope},
    object::{json::Json, kinds, names, roles::PolicyRule},
    spec::{Rule, Target},
    stored::marker::operand_line,
};

const CRDS: &str = "customresourcedefinitions";

/// The chart's operands. That of an optional workload, such as its leader Lease, is one only while that runs.
fn operands(writer: Writer<'_>) -> Vec<(&Operand, Condition)> {
    let model = writer.model;
    let made = |operand| {
        let makers = model.makers_of(operand);
        if makers.is_empty() {
            return Some((operand, Condition::default()));
        }
        let makers: Vec<_> = makers.into_iter().filter(|maker| maker.is_for(Target::Helm)).collect();
        makers.first().map(|_| (operand, Condition::any(makers.iter().map(|maker| writer.runs(maker)))))
    };
    model.operands.iter().filter_map(made).collect()
}

/// The marker's `operands`.
pub fn operand_lines(writer: Writer) -> Vec<Value> {
    operands(writer).into_iter().map(|(operand, when)| json!({"when": when, "line": operand_line(operand)})).collect()
}

/// The plural, the name as an expression, and the condition of each webhook configuration in the chart.
fn webhook_configurations(writer: Writer) -> Vec<(String, String, Condition)> {
    let generated = webhooks::generated(writer.model).into_iter();
    let generated = generated.map(|(kind, all)| (kind, "${dunnage.clustername}", webhooks::any_is_on(writer, &all)));
    let shipped = webhooks::shipped(writer.model);
    let shipped = shipped.map(|extra| (extra.object.kind(), extra.object.name(), writer.switch(extra.when.as_deref())));
    generated
        .chain(shipped)
        .map(|(kind, name, when)| (kinds::guess_plural(kind), writer.expression(name), when))
        .collect()
}

/// With any values. What this guards is data, which an operator may have made before a rule was switched off.
fn may_create(model: &Model, group: &str, plural: &str) -> bool {
    let rules = model.chart_workloads().flat_map(|one| one.spec.rules.iter().chain(&one.spec.cluster_rules));
    rules.chain(base_chart_rules(model)).any(|rule| PolicyRule(&json!(rule)).allows("create", group, plural))
}

fn base_chart_rules(model: &Model) -> impl Iterator<Item = &Rule> {
    model.spec.origin.base.iter().flat_map(|read| &read.rules)
}

fn makes_crds(model: &Model) -> bool {
    may_create(model, "apiextensions.k8s.io", CRDS)
}

fn makes_secrets(model: &Model) -> bool {
    may_create(model, "", "secrets")
}

/// The groups and plurals of what the operator may create where it watches, and so may have its resources own.
fn dependents(writer: Writer) -> Vec<(String, String, Condition)> {
    let model = writer.model;
    // The hook lists these for other reasons, or they are not worth keeping.
    const OTHERS: [&str; 4] = ["persistentvolumeclaims", "pods", "events", "leases"];
    let is_plain = |group: &str, plural: &str| {
        [plural].into_iter().chain(Some(group).filter(|group| !group.is_empty())).all(names::is_dns_name)
            && !OTHERS.contains(&plural)
            && !kinds::is_cluster_scoped_resource(group, plural)
            && !model.crds.iter().any(|crd| (crd.group(), crd.plural()) == (group, plural))
            && !group.ends_with("authorization.k8s.io")
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let mut add = |rule: &Rule, when: Condition, is_safe: &dyn Fn(&str, &str) -> bool| {
        let (is_by_name, rule) = (!rule.resource_names.is_empty(), json!(rule));
        let created =
            PolicyRule(&rule).targets().filter(|(group, plural)| PolicyRule(&rule).allows("create", group, plural));
        for (group, plural) in created.filter(|(group, plural)| !is_by_name && is_safe(group, plural)) {
            found.entry((group.to_owned(), plural.to_owned())).or_default().push(when.clone());
        }
    };
    for workload in model.chart_workloads() {
        for rule in &workload.spec.rules {
            add(rule, Condition::all([writer.runs(workload), writer.switch(rule.when.as_deref())]), &is_plain);
        }
    }
    // A base chart's roles do not say which kinds are namespaced, so only Kubernetes's own count.
    const KNOWN: [&str; 6] = ["", "apps", "autoscaling", "batch", "networking.k8s.io", "policy"];
    let is_known =
        |group: &str, plural: &str| KNOWN.contains(&group) && plural != "bindings" && is_plain(group, plural);
    base_chart_rules(model).for_each(|rule| add(rule, Condition::default(), &is_known));
    found.into_iter().map(|((group, plural), conditions)| (group, plural, Condition::any(conditions))).collect()
}

/// To see which data garbage collection would take along, and to remove its owner references.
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

/// The same for a cluster-scoped owner, which can own anything anywhere.
fn holder_rules(model: &Model) -> Vec<Rule> {
    let mut rules = Vec::from_iter(makes_crds(model).then(|| Rule::new("apiextensions.k8s.io", &[CRDS], &["list"])));
    rules.extend(data_rules(model));
    rules.push(Rule::new("", &["namespaces", "persistentvolumes"], &["list"]));
    rules
}

fn holders(model: &Model) -> String {
    let holders = ["namespaces", "persistentvolumes"].into_iter().chain(makes_crds(model).then_some(CRDS));
    holders.collect::<Vec<_>>().join(" ")
}

fn resource_name(group: &str, plural: &str) -> String {
    format!("{plural}.{group}").trim_end_matches('.').to_owned()
}

fn deletes_cluster_scoped(model: &Model) -> bool {
    model.crds.iter().any(|crd| !crd.namespaced())
        || model.operands.iter().any(|operand| operand.scope == OperandScope::Cluster)
}

/// The hook's rules, by where they hold.
struct Rules {
    watched: Vec<Value>,
    own: Vec<Value>,
    cluster: Vec<Value>,
}

/// Those that do not depend on what the operator makes.
fn base_rules(model: &Model) -> Rules {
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
        cluster.extend(holder_rules(model));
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
    let items = |rules: Vec<Rule>| rules.iter().map(|rule| json!(rule)).collect();
    Rules { watched: items(watched), own: items(own), cluster: items(cluster) }
}

fn rules(writer: Writer) -> Rules {
    const VERBS: [&str; 4] = ["get", "list", "patch", "delete"];
    let mut rules = base_rules(writer.model);
    for (group, plural, when) in dependents(writer) {
        rules.watched.extend(when.enclose(vec![json!(Rule::new(&group, &[&plural], &VERBS))]));
    }
    for (operand, when) in operands(writer) {
        let mut rule = Rule::new(&operand.group, &[&operand.plural], &VERBS);
        rule.resource_names.extend(operand.name.clone());
        let list = match operand.scope {
            OperandScope::Watched => &mut rules.watched,
            OperandScope::Own => &mut rules.own,
            OperandScope::Cluster => &mut rules.cluster,
        };
        list.extend(when.enclose(vec![json!(rule)]));
    }
    rules
}

/// A further line of a list of rules, for one object whose `name` is an expression.
fn named(group: &str, resources: &[&str], name: &str, verbs: &[&str]) -> String {
    let (resources, verbs) = (json!(resources), json!(verbs));
    format!(
        "\n- {{apiGroups: [{group}], resources: {resources}, resourceNames: [{{{{ {name} | quote }}}}], verbs: {verbs}}}"
    )
}

pub fn context(writer: Writer) -> Result<Value> {
    let model = writer.model;
    let Rules { watched, own, cluster } = rules(writer);
    let mut own_rules = writer.yaml(&json!(own), 0)?;
    for workload in model.chart_workloads() {
        let name = format!(r#"include "{}.{}.name" ."#, writer.chart, workload.spec.name);
        let stopping = match kinds::guess_plural(&workload.kind()).as_str() {
            "daemonsets" => named("apps", &["daemonsets"], &name, &["get", "delete"]),
            plural => {
                named("apps", &[plural], &name, &["get"])
                    + &named("apps", &[&format!("{plural}/scale")], &name, &["get", "patch"])
            }
        };
        own_rules += &writer.runs(workload).enclose_lines(&stopping);
    }
    let webhooks = webhook_configurations(writer);
    let mut cluster_rules = writer.yaml(&json!(cluster), 0)?;
    for (plural, name, when) in &webhooks {
        cluster_rules += &when.enclose_lines(&named("admissionregistration.k8s.io", &[plural], name, &["delete"]));
    }
    let needs_cluster = match deletes_cluster_scoped(model) {
        true => Condition::default(),
        false => Condition::any(webhooks.iter().map(|(.., when)| when.clone())),
    };
    let webhook = |(plural, name, when): &(String, String, Condition)| json!({"when": when, "name": format!(r#"(print "{plural}/" {name})"#)});
    let dependent =
        |(group, plural, when): (String, String, _)| json!({"when": when, "resource": resource_name(&group, &plural)});
    Ok(json!({
        "watched_rules": writer.yaml(&json!(watched), 0)?,
        "own_rules": own_rules,
        "cluster_rules": cluster_rules,
        "webhooks": webhooks.iter().map(webhook).collect::<Vec<_>>(),
        "needs_cluster": needs_cluster,
        "dependents": dependents(writer).into_iter().map(dependent).collect::<Vec<_>>(),
        "holders": holders(model),
        "makes_secrets": makes_secrets(model),
    }))
}

/// The context for a kept chart, whose hook finds workloads and webhooks in the cluster.
pub fn without_names(writer: Writer) -> Result<Value> {
    let model = writer.model;
    let Rules { watched, own, cluster } = rules(writer);
    let dependents: Vec<_> = dependents(writer).iter().map(|(group, plural, _)| resource_name(group, plural)).collect();
    Ok(json!({
        "watched_rules": writer.yaml(&json!(watched), 0)?,
        "own_rules": writer.yaml(&json!(own), 0)?,
        "cluster_rules": writer.yaml(&json!(cluster), 0)?,
        "holder_rules": writer.yaml(&json!(holder_rules(model)), 0)?,
        "needs_cluster": deletes_cluster_scoped(model),
        "dependents": dependents.join(" "),
        "holders": holders(model),
        "makes_secrets": makes_secrets(model),
    }))
}
