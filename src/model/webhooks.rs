//! Webhooks, with their defaults.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Crd, Resolver, placeholder, typing::Expected};
use crate::{
    object::{
        json::{Json, merge},
        names,
    },
    problem::{Place, suggest},
    spec,
    spec::{WebhookType, schema, shape},
};

/// Where OLM mounts the certificate, so the chart does too.
pub const CERTIFICATE_FOLDER: &str = "/tmp/k8s-webhook-server/serving-certs";

#[derive(Clone)]
pub struct Webhook {
    pub name: String,
    pub r#type: WebhookType,
    pub workload: String,
    /// At its default, if it is a value.
    pub port: u16,
    /// As the spec has it.
    pub given_port: spec::Port,
    pub path: String,
    pub crds: Vec<String>,
    /// The fields of the Kubernetes webhook, but for its name and client.
    pub fields: Value,
    /// Its own, or else its workload's.
    pub target: Option<spec::Target>,
    /// Its workload's `when` and its own: it is on while all are.
    pub when: Vec<String>,
    pub place: Place,
}

impl Webhook {
    pub fn converts(&self, crd: &Crd) -> bool {
        self.crds.iter().any(|name| name == crd.name())
    }
}

impl Resolver<'_> {
    pub(super) fn webhooks(&mut self, crds: &[Crd]) -> Vec<Webhook> {
        let spec = self.spec;
        let mut seen = BTreeSet::new();
        let mut webhooks = Vec::new();
        for (index, entry) in spec.webhooks.iter().enumerate() {
            let (name, place) = (&entry.name, self.at(format!("webhooks/{index}")));
            if !names::is_dns_name(name) || name.split('.').count() < 3 {
                let remedy = "Write it like validate.widgets.example.com.";
                self.problems.error(place.at("name"), format!("`{name}` is not a webhook's name"), remedy);
            }
            if !seen.insert((name, entry.r#type as u8)) {
                self.problems.error(place.at("name"), format!("`{name}` is used twice"), "Rename one.");
            }
            let workload = entry.workload.as_ref().or(spec.workloads.first().map(|first| &first.name));
            let workload = workload.cloned().unwrap_or_default();
            self.check_webhook(entry, &workload, crds, &place);
            let mut fields = json!({"admissionReviewVersions": ["v1"], "sideEffects": "None"});
            merge(&mut fields, &self.webhook_options(entry.options.clone(), &place.at("options")));
            if entry.r#type != WebhookType::Conversion {
                merge(&mut fields, &self.webhook_rules(entry, &place));
            }
            let server = spec.workloads.iter().find(|server| server.name == workload);
            let when: Vec<_> = server.into_iter().flat_map(|server| &server.when).chain(&entry.when).cloned().collect();
            let target = entry.target.or(server.and_then(|server| server.target));
            self.check_webhook_presence(entry, server, &place);
            let given_port = entry.port.clone().unwrap_or(9443.into());
            webhooks.push(Webhook {
                name: name.clone(),
                r#type: entry.r#type,
                workload,
                port: self.port(&given_port, &place.at("port")),
                given_port,
                path: entry.path.clone(),
                crds: entry.crds.clone(),
                fields,
                target,
                when,
                place,
            });
        }
        webhooks
    }

    fn check_webhook_presence(&mut self, entry: &spec::Webhook, server: Option<&spec::Workload>, place: &Place) {
        self.check_switch(entry.when.as_deref(), place.at("when"));
        let Some(server) = server else { return };
        if entry.r#type == WebhookType::Conversion && (entry.when.is_some() || server.when.is_some()) {
            let cause = "a conversion webhook cannot be switched off: resources of other versions would be misread";
            self.problems.error(place.at("when"), cause, "Give neither it nor its workload a `when`.");
        }
        if entry.r#type == WebhookType::Conversion && placeholder::occurs_within(&entry.options) {
            let cause = "a conversion webhook's options are the same in every release";
            self.problems.error(place.at("options"), cause, "Remove the placeholder.");
        }
        if entry.r#type == WebhookType::Conversion && entry.target.or(server.target) == Some(spec::Target::Manifests) {
            let cause = "the chart has the same CRDs as the manifests, and would have nothing to convert them";
            self.problems.error(place.at("target"), cause, "Give it and its workload `target: helm`, or none.");
        }
        if entry.target.zip(server.target).is_some_and(|(own, servers)| !own.holds(Some(servers))) {
            let cause = format!("the workload `{}` is not in this kind of package", server.name);
            self.problems.error(place.at("target"), cause, "Remove one of the two targets.");
        }
    }

    fn webhook_rules(&mut self, entry: &spec::Webhook, place: &Place) -> Value {
        let mut rules = json!({"rules": entry.rules});
        if placeholder::occurs_within(&rules) {
            self.check_placeholders(&mut rules, place);
            self.type_placeholders(&mut rules, Expected::of(&schema::schema_of::<schema::MutatingWebhook>()), place);
        }
        rules
    }

    fn check_webhook(&mut self, entry: &spec::Webhook, workload: &str, crds: &[Crd], place: &Place) {
        let workloads: Vec<_> = self.spec.workloads.iter().map(|workload| workload.name.as_str()).collect();
        let mut refuse = |field: &str, cause: &str, remedy: &str| self.problems.error(place.at(field), cause, remedy);
        if !entry.path.starts_with('/') {
            refuse("path", "a path starts with /", "Write it like /validate.");
        }
        if !workloads.contains(&workload) {
            refuse("workload", &format!("there is no workload `{workload}`"), &suggest(workload, workloads));
        }
        let converts = entry.r#type == WebhookType::Conversion;
        if converts != entry.rules.is_empty() {
            refuse("rules", "admission webhooks have `rules`, and only they", "Add or remove them.");
        }
        if converts == entry.crds.is_empty() {
            refuse("crds", "conversion webhooks have `crds`, and only they", "Add or remove them.");
        }
        for wanted in &entry.crds {
            if !crds.iter().any(|crd| crd.name() == wanted) {
                let remedy = suggest(wanted, crds.iter().map(Crd::name));
                refuse("crds", &format!("the package has no CRD `{wanted}`"), &remedy);
            }
        }
    }

    fn webhook_options(&mut self, mut options: Value, place: &Place) -> Value {
        if options.is_null() {
            return options;
        }
        let mut schema = schema::schema_of::<schema::MutatingWebhook>();
        schema.take_key("required");
        shape::check(&mut options, &schema, place, &self.spec.newer_fields, &mut self.problems);
        self.check_placeholders(&mut options, place);
        self.type_placeholders(&mut options, Expected::of(&schema), place);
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
