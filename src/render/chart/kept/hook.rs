//! What the marker and the delete hook of a kept chart are told.

use anyhow::Result;
use serde_json::{Value, json};

use super::super::{literal::Writer, uninstall};
use crate::{
    model::{Crd, Mode, Model, Workload},
    object::{
        rbac::{Grant, PolicyRule},
        reconciles::{Reconciles, reconciles},
    },
    spec::BaseChart,
};

/// Whether the chart's roles are those of that kind's controller, and not only of its client. An author's own entry for
/// the CRD with finalizers says so too.
pub fn is_reconciled(model: &Model, crd: &Crd) -> bool {
    let rules = model.spec.origin.base.iter().flat_map(|read| &read.rules);
    let grants: Vec<_> = rules.map(|rule| Grant { rule: PolicyRule::of(&json!(rule)), namespace: None }).collect();
    !crd.finalizers.is_empty() || reconciles(&grants, crd.name(), None) == Reconciles::Yes
}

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
