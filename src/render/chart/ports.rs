//! The ports that a workload's NetworkPolicy opens unless told otherwise.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{condition::Condition, literal::Writer, webhooks};
use crate::{
    model::{Workload, placeholder, placeholder::Part},
    object::pod::Pod,
};

/// Each with its condition, expression and protocol.
fn all(writer: Writer, workload: &Workload) -> Vec<(Condition, String, String)> {
    let tcp = |when, port| (when, writer.port(port), "TCP".to_owned());
    let served = writer.model.webhooks_of(workload);
    let mut ports: Vec<_> = served.map(|one| tcp(webhooks::own_switch(writer, one), &one.given_port)).collect();
    ports.extend(workload.spec.metrics_port.iter().map(|port| tcp(Condition::default(), port)));
    for container in Pod(&workload.spec.pod).all_containers() {
        for port in container.ports() {
            let controls = placeholder::controls(port.0);
            let number = match &port.0["containerPort"] {
                Value::Number(number) => number.to_string(),
                Value::String(text) if !controls.iter().any(|part| matches!(part, Part::Each(_))) => {
                    writer.number(text)
                }
                _ => continue,
            };
            let switches = controls.into_iter().filter_map(|part| writer.presence(part));
            let when = Condition::all(switches.chain([writer.switch(workload.container_switch(container.name()))]));
            let port = (when, number, port.protocol().unwrap_or("TCP").to_owned());
            if !ports.contains(&port) {
                ports.push(port);
            }
        }
    }
    ports
}

/// The same as data, if no value changes them.
pub fn fixed(writer: Writer, workload: &Workload) -> Option<Vec<Value>> {
    let as_data = |(when, number, protocol): (Condition, String, String)| {
        let is_fixed = when == Condition::default() && !placeholder::occurs_in(&protocol);
        Some((number.parse::<u64>().ok().filter(|_| is_fixed)?, protocol))
    };
    let ports = all(writer, workload).into_iter().map(as_data).collect::<Option<BTreeSet<_>>>()?;
    Some(ports.into_iter().map(|(port, protocol)| json!({"port": port, "protocol": protocol})).collect())
}

/// The same for the template, if one does.
pub fn varying(writer: Writer, workload: &Workload) -> Vec<Value> {
    let ports = all(writer, workload).into_iter().filter(|_| fixed(writer, workload).is_none());
    ports
        .map(|(when, port, protocol)| json!({"when": when, "port": port, "protocol": writer.expression(&protocol)}))
        .collect()
}
