//! The webhooks of plain objects, as entries for the bundle. The chart keeps the objects themselves.

use serde_json::{Value, json};

use super::{Draft, Need, draft::WorkloadEntry};
use crate::{
    Target,
    model::{CERTIFICATE_FOLDER, placeholder::NAMESPACE},
    object::{
        common::Object,
        crd::Crd,
        json::{Json, merge},
        kinds,
        webhook::{ClientConfig, Configuration, Service},
    },
};

fn is_configuration(object: &Value) -> bool {
    kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind())
}

fn is_of_cert_manager(object: &Value) -> bool {
    Object(object).api_version() == "cert-manager.io/v1"
}

impl Draft {
    /// OLM makes a webhook's Service, certificate and configuration itself. That fits webhooks whose certificate
    /// comes from cert-manager to where OLM would mount it. Gives the indexes of what only the chart then needs.
    pub(super) fn webhooks_for_olm(&mut self, objects: &[Value]) -> Vec<usize> {
        if !objects.iter().any(is_of_cert_manager) {
            return Vec::new();
        }
        let Some(entries) = self.webhook_entries(objects).filter(|entries| !entries.is_empty()) else {
            return Vec::new();
        };
        self.spec["webhooks"] = entries.into();
        let what = "In the bundle, OLM serves the webhooks with its own certificate. The chart keeps cert-manager's.";
        self.note(Need::Changed, what, None);
        (0..objects.len())
            .filter(|&index| is_configuration(&objects[index]) || is_of_cert_manager(&objects[index]))
            .collect()
    }

    /// `None` unless OLM can serve them all.
    fn webhook_entries(&self, objects: &[Value]) -> Option<Vec<Value>> {
        let mut entries = Vec::new();
        for configuration in objects.iter().filter(|object| is_configuration(object)) {
            let kind = if configuration.kind().starts_with("Mutating") { "mutating" } else { "validating" };
            for mut options in Configuration(configuration).webhooks().into_iter().cloned() {
                let mut entry = self.server(ClientConfig(&options.take_key("clientConfig")), objects)?;
                let (name, rules) = (options.take_key("name"), options.take_key("rules"));
                merge(&mut entry, &json!({"name": name, "type": kind, "rules": rules, "options": options}));
                entries.push(entry);
            }
        }
        for crd in self.crds.iter().map(Crd).filter(|crd| crd.has_conversion_webhook()) {
            let mut entry = self.server(crd.conversion().client(), objects)?;
            let name = format!("convert.{}", crd.name());
            let options = json!({"admissionReviewVersions": crd.conversion().review_versions()});
            merge(&mut entry, &json!({"name": name, "type": "conversion", "crds": [crd.name()], "options": options}));
            entries.push(entry);
        }
        Some(entries)
    }

    /// The workload, port and path that a client reaches, if the certificate is mounted where OLM puts it.
    fn server(&self, client: ClientConfig, objects: &[Value]) -> Option<Value> {
        if client.service_namespace() != Some(NAMESPACE) {
            return None;
        }
        let name = client.service_name()?;
        let service = Service(objects.iter().find(|object| object.kind() == "Service" && object.name() == name)?);
        let is_selected = |workload: &WorkloadEntry| {
            let mut labels = service.selector().entries();
            labels.all(|(key, value)| workload.selector()[key] == *value || workload.pod_labels()[key] == *value)
        };
        let workload = self.view().workloads().into_iter().find(is_selected)?;
        let container = workload.pod().all_containers().into_iter().find(|one| one.mounts(CERTIFICATE_FOLDER))?;
        let port = service.ports().into_iter().find(|port| port.port() == client.port().or(Some(443)))?;
        let target = port.target_port();
        let port = target.as_u64().or(container.named_port(target)).or(port.port())?;
        let path = client.path().as_str().unwrap_or("/");
        Some(json!({"workload": workload.name(), "port": port, "path": path, "target": Target::Olm}))
    }
}
