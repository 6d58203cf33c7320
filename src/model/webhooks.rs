//! Webhooks, with their defaults.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Crd, Resolver};
use crate::{
    object::{
        json::{Json, merge},
        names,
    },
    problem::{Place, suggest},
    spec::{WebhookType, schema, shape},
};

/// Where OLM mounts the certificate, so the chart does too.
pub const CERTIFICATE_FOLDER: &str = "/tmp/k8s-webhook-server/serving-certs";

#[derive(Clone)]
pub struct Webhook {
    pub name: String,
    pub r#type: WebhookType,
    pub workload: String,
    pub port: u16,
    pub path: String,
    pub crds: Vec<String>,
    /// The fields of the Kubernetes webhook, but for its name and client.
    pub fields: Value,
    pub target: Option<crate::spec::Target>,
    pub place: Place,
}

impl Resolver<'_> {
    pub(super) fn webhooks(&mut self, crds: &[Crd]) -> Vec<Webhook> {
        let workloads: Vec<_> = self.spec.workloads.iter().map(|workload| workload.name.as_str()).collect();
        let mut names = BTreeSet::new();
        let mut webhooks = Vec::new();
        for (index, entry) in self.spec.webhooks.iter().enumerate() {
            let place = self.at(format!("webhooks/{index}"));
            let mut require = |holds: bool, field: &str, cause: String, remedy: &str| {
                if !holds {
                    self.problems.error(place.at(field), cause, remedy);
                }
            };
            let name = &entry.name;
            let is_name = names::is_dns_name(name) && name.split('.').count() >= 3;
            require(
                is_name,
                "name",
                format!("`{name}` is not a webhook's name"),
                "Write it like validate.widgets.example.com.",
            );
            require(names.insert((name, entry.r#type as u8)), "name", format!("`{name}` is used twice"), "Rename one.");
            require(entry.path.starts_with('/'), "path", "a path starts with /".into(), "Write it like /validate.");
            let workload = entry.workload.as_deref().or(workloads.first().copied()).unwrap_or_default();
            require(
                workloads.contains(&workload),
                "workload",
                format!("there is no workload `{workload}`"),
                &suggest(workload, workloads.iter().copied()),
            );
            let converts = entry.r#type == WebhookType::Conversion;
            require(
                converts == entry.rules.is_empty(),
                "rules",
                "admission webhooks have `rules`, and only they".into(),
                "Add or remove them.",
            );
            require(
                converts != entry.crds.is_empty(),
                "crds",
                "conversion webhooks have `crds`, and only they".into(),
                "Add or remove them.",
            );
            for wanted in &entry.crds {
                let remedy = suggest(wanted, crds.iter().map(Crd::name));
                require(
                    crds.iter().any(|crd| crd.name() == wanted),
                    "crds",
                    format!("the package has no CRD `{wanted}`"),
                    &remedy,
                );
            }
            let mut fields = json!({"admissionReviewVersions": ["v1"], "sideEffects": "None"});
            merge(&mut fields, &self.webhook_options(entry.options.clone(), &place.at("options")));
            if !converts {
                merge(&mut fields, &json!({"rules": entry.rules}));
            }
            webhooks.push(Webhook {
                name: name.clone(),
                r#type: entry.r#type,
                workload: workload.to_owned(),
                port: entry.port.unwrap_or(9443),
                path: entry.path.clone(),
                crds: entry.crds.clone(),
                fields,
                target: entry.target,
                place,
            });
        }
        webhooks
    }

    fn webhook_options(&mut self, mut options: Value, place: &Place) -> Value {
        if options.is_null() {
            return options;
        }
        let mut schema = schema::schema_of::<schema::MutatingWebhook>();
        schema.take_key("required");
        shape::check(&mut options, &schema, place, &self.spec.newer_fields, &mut self.problems);
        self.check_placeholders(&mut options, place);
        for field in ["name", "clientConfig", "rules"] {
            if !options.take_key(field).is_null() {
                self.problems.error(
                    place.at(field),
                    format!("`{field}` is generated"),
                    "Use the webhook's own fields.",
                );
            }
        }
        options
    }
}
