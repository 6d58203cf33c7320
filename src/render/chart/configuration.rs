//! What a pod's checksum is made of. A pod reads its configuration when it starts, so a change must replace it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    index::CONFIGURATION,
    literal::{Writer, quoted},
    webhooks,
};
use crate::{
    model::{Object, Workload, placeholder, placeholder::Part},
    object::{digest, kinds, roles::PolicyRule},
};

fn may_fetch(workload: &Workload, kind: &str) -> bool {
    let spec = &workload.spec;
    let mut rules = spec.rules.iter().chain(&spec.own_rules).chain(&spec.cluster_rules).map(|rule| json!(rule));
    let allows =
        |rule: Value| ["get", "list"].iter().any(|verb| PolicyRule(&rule).allows(verb, "", &kinds::guess_plural(kind)));
    // The rules of an account that the author named can be anywhere.
    workload.given_account().is_some() || rules.any(allows)
}

/// Operands, each after a space, that together change whenever one of these objects does.
fn operands(writer: Writer, objects: &[&Object]) -> String {
    if objects.is_empty() {
        return String::new();
    }
    let data: Value = objects
        .iter()
        .flat_map(|extra| ["data", "binaryData", "stringData"].map(|field| extra.object[field].clone()))
        .collect();
    let is_image = |name: &str| writer.model.values.get(name).is_some_and(|value| value.is_image);
    let operand = |part: Part<'_>| match (part, part.value_name()) {
        (Part::Text(_), _) => None,
        // Not as text, which would demand a required value of an object that is off.
        (_, Some(name)) if !is_image(name) => Some(writer.value(name)),
        _ => writer.operand(part),
    };
    let mut inputs: BTreeSet<_> = placeholder::parts_within(&data).into_iter().filter_map(operand).collect();
    inputs.extend(objects.iter().filter_map(|extra| writer.switch(extra.when.as_deref()).0));
    let literal = quoted(&digest::sha256(data.to_string().as_bytes())[..16]);
    [literal].into_iter().chain(inputs).map(|input| format!(" {input}")).collect()
}

/// For the objects that the pod names.
pub fn of_pod(writer: Writer, pod: &Value) -> String {
    operands(writer, &writer.index.configuration.read_by(pod, &[]))
}

/// Also for those that users can change and no pod names, if the workload may fetch them from the API server.
pub fn of_workload(writer: Writer, workload: &Workload) -> String {
    let fetches: Vec<_> = CONFIGURATION.into_iter().filter(|kind| may_fetch(workload, kind)).collect();
    let mut inputs = operands(writer, &writer.index.configuration.read_by(&workload.spec.pod, &fetches));
    // A certificate for other hosts is a new one, and callers stop trusting the old one at once.
    if writer.model.serves_webhooks(workload) && webhooks::hosts_vary(writer) {
        inputs += &format!(r#" (include "{}.webhookServers" $)"#, writer.chart);
    }
    inputs
}
