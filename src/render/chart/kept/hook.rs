//! What the marker and the delete hook of a kept chart are told.

use anyhow::Result;
use serde_json::{Value, json};

use super::super::{literal::Writer, uninstall};
use crate::{
    model::{Mode, Workload},
    spec::BaseChart,
};

pub fn context(writer: Writer, base: &BaseChart) -> Result<Value> {
    let model = writer.model;
    let steps = |name: &Option<String>| json!(name.iter().flat_map(|name| name.split('.')).collect::<Vec<_>>());
    let watch = base.watch.clone().unwrap_or_default();
    let watch = json!({
        "namespaces": steps(&watch.namespaces),
        "all": steps(&watch.all),
        "otherwiseAll": watch.otherwise_all,
        "isKnown": base.watch.is_some(),
        "mayReachFar": model.modes != [Mode::OwnNamespace],
    });
    let mentions_webhooks =
        |(_, content): (&str, &[u8])| String::from_utf8_lossy(content).contains("WebhookConfiguration");
    let operator = model.workloads.first().and_then(Workload::main_container).map(|container| container.name());
    Ok(json!({
        "watch": writer.plain_yaml(&watch, 0)?,
        "operator_container": operator.unwrap_or_default(),
        "has_webhooks": model.spec.origin.base.iter().flat_map(|read| read.files.iter()).any(mentions_webhooks),
        "operands": uninstall::operand_lines(writer),
        "uninstall": uninstall::without_names(writer)?,
    }))
}
