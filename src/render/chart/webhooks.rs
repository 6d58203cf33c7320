//! What the templates need to know of webhooks.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    condition::Condition,
    literal::{Writer, quoted},
    splice,
};
use crate::{
    model::{Model, Object, Webhook, Workload},
    object::{json::Json, kinds},
    spec::{Target, WebhookType},
};

pub fn is_on(writer: Writer, webhook: &Webhook) -> Condition {
    Condition::all(webhook.when.iter().map(|when| writer.switch(Some(when))))
}

/// For where its workload is known to run.
pub fn own_switch(writer: Writer, webhook: &Webhook) -> Condition {
    let server = writer.model.workloads.iter().find(|workload| workload.spec.name == webhook.workload);
    let own = webhook.when.iter().filter(|when| server.and_then(|server| server.spec.when.as_ref()) != Some(when));
    Condition::all(own.map(|when| writer.switch(Some(when))))
}

/// Whether a workload that runs serves any webhook.
pub fn is_served_by(writer: Writer, workload: &Workload) -> Condition {
    Condition::any(writer.model.webhooks_of(workload).map(|webhook| own_switch(writer, webhook)))
}

/// Each workload that has webhooks, and whether any of them is on.
fn servers<'a>(writer: Writer<'a>) -> Vec<(&'a Workload, Condition)> {
    let servers = writer.model.chart_workloads().filter(|workload| writer.model.serves_webhooks(workload));
    servers.map(|server| (server, Condition::all([writer.runs(server), is_served_by(writer, server)]))).collect()
}

/// Whether a value can change the certificate while a workload goes on serving it.
pub fn hosts_vary(writer: Writer) -> bool {
    let servers = servers(writer);
    servers.len() > 1 && servers.iter().any(|(_, when)| *when != Condition::default())
}

/// The operands of the `webhookClient` helper.
pub fn client(writer: Writer, webhook: &Webhook) -> String {
    format!("{} {} {}", quoted(&webhook.workload), writer.port(&webhook.given_port), quoted(&webhook.path))
}

/// The webhook configurations in `objects`.
pub fn shipped(model: &Model) -> impl Iterator<Item = &Object> {
    model.objects_for(Target::Helm).filter(|extra| kinds::WEBHOOK_CONFIGURATIONS.contains(&extra.object.kind()))
}

/// Of the chart's admission webhooks, also those in `objects`.
pub fn admission_names(model: &Model) -> Vec<&str> {
    let own = model.webhooks.iter().filter(|webhook| webhook.r#type != WebhookType::Conversion);
    let shipped =
        shipped(model).flat_map(|extra| extra.object["webhooks"].list()).map(|webhook| webhook["name"].text());
    own.map(|webhook| webhook.name.as_str()).chain(shipped).collect()
}

/// Lets the user's failure policy and timeout replace those among a webhook's fields.
pub fn follow_values(writer: Writer, name: &str, fields: &mut Value) {
    let policy = writer.expression(fields.take_key("failurePolicy").text());
    let timeout = match fields.take_key("timeoutSeconds") {
        Value::String(text) => writer.number(&text),
        other => other.as_i64().unwrap_or_default().to_string(),
    };
    let settings =
        format!(r#"include "{}.webhookSettings" (list $ {} {policy} {timeout})"#, writer.chart, quoted(name));
    splice::append_lines(
        fields,
        &format!("{{{{- with {settings} }}}}\n{{{{- trim . | nindent +0 }}}}\n{{{{- end }}}}"),
    );
}

pub fn services(writer: Writer) -> Vec<Value> {
    let service = |(server, when): (&Workload, Condition)| {
        let ports = writer.model.webhooks_of(server);
        let ports = ports.map(|one| json!({"when": own_switch(writer, one), "number": writer.port(&one.given_port)}));
        let mut ports: Vec<_> = ports.collect();
        ports.dedup();
        json!({"workload": server.spec.name, "when": when, "ports": ports})
    };
    servers(writer).into_iter().map(service).collect()
}

/// The kind of each configuration that the chart generates, with its webhooks.
pub fn generated(model: &Model) -> Vec<(&'static str, Vec<&Webhook>)> {
    let types = [WebhookType::Validating, WebhookType::Mutating].into_iter().zip(kinds::WEBHOOK_CONFIGURATIONS);
    let all = types
        .map(|(wanted, kind)| (kind, model.webhooks.iter().filter(|one| one.r#type == wanted).collect::<Vec<_>>()));
    all.filter(|(_, webhooks)| !webhooks.is_empty()).collect()
}

pub fn any_is_on(writer: Writer, webhooks: &[&Webhook]) -> Condition {
    Condition::any(webhooks.iter().map(|webhook| is_on(writer, webhook)))
}

pub fn configurations(writer: Writer) -> Result<Vec<Value>> {
    let mut configurations = Vec::new();
    for (kind, members) in generated(writer.model) {
        let (when, mut webhooks) = (any_is_on(writer, &members), Vec::new());
        for webhook in members {
            let mut fields = webhook.fields.clone();
            let selector = fields.take_key("namespaceSelector");
            follow_values(writer, &webhook.name, &mut fields);
            webhooks.push(json!({
                "name": webhook.name,
                "when": Some(is_on(writer, webhook)).filter(|own| *own != when),
                "client": client(writer, webhook),
                "namespace_selector": writer.yaml(&selector, 0)?,
                "fields": writer.yaml(&fields, 4)?,
            }));
        }
        configurations.push(json!({"kind": kind, "when": when, "webhooks": webhooks}));
    }
    Ok(configurations)
}
