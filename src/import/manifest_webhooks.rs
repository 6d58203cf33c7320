//! The webhooks of plain objects, as entries for the bundle. The chart keeps the objects themselves.

use serde_json::{Value, json};

use super::{Draft, Need, draft::WorkloadEntry, stub};
use crate::{
    Target,
    model::{CERTIFICATE_FOLDER, placeholder::NAMESPACE},
    object::{
        certificate::{self, Certificate},
        crd::Crd,
        json::{Json, merge},
        kinds, names,
        pod::Pod,
        webhook::{ClientConfig, Configuration, Service},
        workload,
    },
};

fn is_configuration(object: &Value) -> bool {
    kinds::WEBHOOK_CONFIGURATIONS.contains(&object.kind())
}

/// What a webhook's client reaches.
struct Server {
    workload: String,
    service: String,
    service_port: u64,
    /// The spec's entry, so far.
    entry: Value,
}

impl Draft {
    /// OLM makes a webhook's Service, certificate and configuration itself. Gives the indexes of what only the chart
    /// then needs.
    pub(super) fn webhooks_for_olm(&mut self, objects: &[Value]) -> Vec<usize> {
        let Some(servers) = self.servers(objects).filter(|servers| !servers.is_empty()) else { return Vec::new() };
        for Server { entry, .. } in &servers {
            let mut entry = entry.clone();
            entry["name"] = json!(self.webhook_name(entry["name"].text(), entry["type"].text()));
            self.spec.push_to("webhooks", entry);
        }
        let pods: Vec<_> = self.view().workloads().into_iter().map(WorkloadEntry::pod).collect();
        let mut serving = self.view().workloads();
        serving.retain(|workload| servers.iter().any(|server| server.workload == workload.name()));
        let secrets = self.certificate_secrets(&serving, objects);
        let is_replaced = |index: &usize| is_made_by_olm(&objects[*index], &servers, &secrets, &pods);
        let indexes: Vec<_> = (0..objects.len()).filter(is_replaced).collect();

        let mut notes: Vec<_> =
            serving.iter().flat_map(|one| self.certificate_notes(*one, &secrets, objects)).collect();
        for object in indexes.iter().map(|index| &objects[*index]) {
            if pods.iter().any(|pod| is_told(*pod, object.name())) {
                let what =
                    "An argument or a variable names these, and a bundle has OLM's in their place, under other names.";
                notes.push((what.to_owned(), stub(object.kind(), object.name())));
            }
        }
        for (what, about) in notes {
            self.note_on_bundle(Need::Decide, what, Some(&about));
        }
        indexes
    }

    /// The names of the Secrets from which these workloads read their webhooks' certificates.
    fn certificate_secrets<'a>(&self, serving: &[WorkloadEntry<'a>], objects: &[Value]) -> Vec<&'a str> {
        let clients = || objects.iter().chain(&self.crds);
        let issued: Vec<_> = objects.iter().filter(|object| certificate::serves_any(object, clients())).collect();
        let is_issued = |secret: &&str| issued.iter().any(|one| Certificate(one).secret() == *secret);
        let of_pod = |pod: Pod<'a>| secret_at_olms_path(pod).into_iter().chain(pod.secrets().filter(is_issued));
        serving.iter().map(|workload| workload.pod()).flat_map(of_pod).collect()
    }

    /// Why OLM's certificate may not do for a workload, each with what the note is about.
    fn certificate_notes(&self, workload: WorkloadEntry, secrets: &[&str], objects: &[Value]) -> Vec<(String, Value)> {
        let about = stub(workload.kind(), workload.object_name().text());
        let mut notes = Vec::new();
        let is_given = |secret: &str| secrets.contains(&secret) && objects.iter().any(|object| fills(object, secret));
        if !workload.pod().secrets().any(is_given) {
            let remedy = if self.is_kept {
                "set it in `chart.base.values`"
            } else {
                "give it a value and set that in `olm.values`"
            };
            let what = format!(
                "These seem to make their own webhook certificate. In a bundle they must use OLM's, at \
                 {CERTIFICATE_FOLDER}/tls.* or /apiserver.local.config/certificates/apiserver.*, and leave the webhook \
                 configurations to OLM. If a flag or a variable tells them so, {remedy}; otherwise set \
                 `targets: [helm]`."
            );
            notes.push((what, about.clone()));
        }
        if mounts_other_keys(workload.pod(), secrets) {
            let what = "These mount a key of the webhook's Secret, such as ca.crt, that OLM's does not have. In a \
                        bundle they get only tls.crt and tls.key.";
            notes.push((what.to_owned(), about));
        }
        notes
    }

    /// One for each webhook. `None` unless OLM can serve them all.
    fn servers(&self, objects: &[Value]) -> Option<Vec<Server>> {
        let mut servers = Vec::new();
        for configuration in objects.iter().filter(|object| is_configuration(object)) {
            let kind = if configuration.kind().starts_with("Mutating") { "mutating" } else { "validating" };
            for mut options in Configuration(configuration).webhooks().into_iter().cloned() {
                let mut server = self.server(ClientConfig(&options.take_key("clientConfig")), objects)?;
                let (name, rules) = (options.take_key("name"), options.take_key("rules"));
                if rules.is_blank() || !names::is_dns_name(name.text()) {
                    return None;
                }
                let options = options.without_blanks();
                merge(&mut server.entry, &json!({"name": name, "type": kind, "rules": rules, "options": options}));
                servers.push(server);
            }
        }
        for crd in self.crds.iter().map(Crd).filter(|crd| crd.has_conversion_webhook()) {
            let mut server = self.server(crd.conversion().client(), objects)?;
            let name = format!("convert.{}", crd.name());
            let options = json!({"admissionReviewVersions": crd.conversion().review_versions()});
            let fields = json!({"name": name, "type": "conversion", "crds": [crd.name()], "options": options});
            merge(&mut server.entry, &fields);
            servers.push(server);
        }
        Some(servers)
    }

    /// `None` unless it is one of the package's Deployments.
    fn server(&self, client: ClientConfig, objects: &[Value]) -> Option<Server> {
        if client.service_namespace() != Some(NAMESPACE) {
            return None;
        }
        let name = client.service_name()?;
        let service = Service(objects.iter().find(|object| object.kind() == "Service" && object.name() == name)?);
        let is_selected = |workload: &WorkloadEntry| {
            let mut labels = service.selector().entries();
            !service.selector().is_blank()
                && workload.kind() == "Deployment"
                && labels.all(|(key, value)| workload.selector()[key] == *value || workload.pod_labels()[key] == *value)
        };
        let workload = self.view().workloads().into_iter().find(is_selected)?;
        let service_port = client.port().unwrap_or(443);
        let target = service.ports().into_iter().find(|port| port.port() == Some(service_port))?.target_port();
        let port = match target {
            Value::String(_) => workload.pod().all_containers().into_iter().find_map(|one| one.named_port(target))?,
            _ => target.as_u64().unwrap_or(service_port),
        };
        let path = client.path().as_str().filter(|path| !path.is_empty()).unwrap_or("/");
        let entry = json!({"workload": workload.name(), "port": port, "path": path, "target": Target::Olm});
        Some(Server { workload: workload.name().to_owned(), service: name.to_owned(), service_port, entry })
    }
}

/// Whether OLM makes its like. `secrets` hold the webhooks' certificates, and `pods` are all the package's.
fn is_made_by_olm(object: &Value, servers: &[Server], secrets: &[&str], pods: &[Pod]) -> bool {
    match object.kind() {
        "Secret" => secrets.contains(&object.name()),
        "Service" => serves_only(object, servers),
        _ if certificate::is_certificate(object) => {
            let secret = Certificate(object).secret();
            secrets.contains(&secret) || !pods.iter().any(|pod| pod.secrets().any(|read| read == secret))
        }
        _ => is_configuration(object) || certificate::is_of_cert_manager(object),
    }
}

/// Whether it is the Secret of this name with its data, or has cert-manager make that.
fn fills(object: &Value, secret: &str) -> bool {
    let has_data = kinds::SECRET_FIELDS.iter().any(|field| !object[field].is_blank());
    (kinds::is_secret(object) && object.name() == secret && has_data)
        || (certificate::is_certificate(object) && Certificate(object).secret() == secret)
}

/// Whether each port of this Service is a webhook's.
fn serves_only(service: &Value, servers: &[Server]) -> bool {
    let is_used =
        |port| servers.iter().any(|server| server.service == service.name() && Some(server.service_port) == port);
    let ports = Service(service).ports();
    !ports.is_empty() && ports.into_iter().all(|port| is_used(port.port()))
}

/// Whether a setting of the pod is this name, or has it as a host.
fn is_told(pod: Pod, name: &str) -> bool {
    let (as_value, as_host) = (format!("={name}"), format!("{name}.{NAMESPACE}"));
    let mut settings = pod.all_containers().into_iter().flat_map(workload::texts);
    settings.any(|text| text == name || text.ends_with(&as_value) || text.contains(&as_host))
}

fn mounts_other_keys(pod: Pod, secrets: &[&str]) -> bool {
    let volumes = pod.volumes().into_iter().filter(|volume| volume.secret().is_some_and(|it| secrets.contains(&it)));
    let mut items = volumes.flat_map(|volume| volume.0["secret"]["items"].list());
    items.any(|item| item["key"] != "tls.crt" && item["key"] != "tls.key")
}

fn secret_at_olms_path(pod: Pod<'_>) -> Option<&str> {
    let mut mounts = pod.containers().into_iter().flat_map(|container| container.volume_mounts());
    let mount = mounts.find(|mount| mount.path() == CERTIFICATE_FOLDER)?;
    pod.volumes().into_iter().find(|volume| volume.name() == mount.name())?.secret()
}
