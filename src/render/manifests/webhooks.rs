//! Webhooks. cert-manager issues their certificate, since a key in a published file would be everyone's.

use serde_json::{Value, json};

use super::release::Release;
use crate::{
    model::{CERTIFICATE_FOLDER, Crd, Webhook, Workload, placeholder, placeholder::NAMESPACE},
    object::{
        certificate::INJECT_CA,
        json::{Json, merge},
        kinds,
    },
    spec::WebhookType,
};

const CERT_MANAGER: &str = "cert-manager.io/v1";
const VOLUME: &str = "webhook-certificate";

/// Of the Certificate, its Secret and its Issuer.
fn certificate_name(release: &Release) -> String {
    release.name("webhook-tls")
}

fn service_name(release: &Release, workload: &str) -> String {
    release.name(&format!("{workload}-webhook"))
}

pub fn served_by<'a>(release: &Release<'a>, workload: &Workload) -> Vec<&'a Webhook> {
    release.model.manifests_webhooks.iter().filter(|webhook| webhook.workload == workload.spec.name).collect()
}

pub fn converter<'a>(release: &Release<'a>, crd: &Crd) -> Option<&'a Webhook> {
    release.model.manifests_webhooks.iter().find(|webhook| webhook.converts(crd))
}

fn injection(release: &Release) -> Value {
    json!({"annotations": {INJECT_CA: format!("{NAMESPACE}/{}", certificate_name(release))}})
}

fn client(release: &Release, webhook: &Webhook) -> Value {
    let (name, path) = (service_name(release, &webhook.workload), placeholder::escape(&webhook.path));
    json!({"service": {"name": name, "namespace": NAMESPACE, "port": webhook.port, "path": path}})
}

pub fn mount_certificate(release: &Release, workload: &Workload, pod: &mut Value) {
    if served_by(release, workload).is_empty() {
        return;
    }
    pod.push_to("volumes", json!({"name": VOLUME, "secret": {"secretName": certificate_name(release)}}));
    if let Some(main) = pod.list_mut("containers").get_mut(workload.main) {
        main.push_to("volumeMounts", json!({"name": VOLUME, "mountPath": CERTIFICATE_FOLDER, "readOnly": true}));
    }
}

pub fn convert_with(release: &Release, webhook: &Webhook, crd: &mut Value) {
    let versions = &webhook.fields["admissionReviewVersions"];
    let settings = json!({"conversionReviewVersions": versions, "clientConfig": client(release, webhook)});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": settings});
    merge(&mut crd["metadata"], &injection(release));
}

fn service(release: &Release, workload: &Workload) -> Option<Value> {
    let mut ports = Vec::new();
    for webhook in served_by(release, workload) {
        let port = json!({"name": format!("https-{}", webhook.port), "port": webhook.port});
        if !ports.contains(&port) {
            ports.push(port);
        }
    }
    if ports.is_empty() {
        return None;
    }
    let rest = json!({"spec": {"selector": release.selector(workload), "ports": ports}});
    Some(release.object("v1", "Service", &service_name(release, &workload.spec.name), rest))
}

fn admission_entry(release: &Release, webhook: &Webhook) -> Value {
    let mut entry = json!({"name": webhook.name, "clientConfig": client(release, webhook)});
    merge(&mut entry, &webhook.fields);
    // Before the selector is added to, since a value may stand for all of it.
    release.defaults.fill_values(&mut entry);
    if !release.watches_all {
        merge(&mut entry, &json!({"namespaceSelector": {}}));
        let watched = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [NAMESPACE]});
        entry["namespaceSelector"].push_to("matchExpressions", watched);
    }
    entry
}

/// The Services, the certificate and the configurations.
pub fn objects(release: &Release) -> Vec<Value> {
    let mut objects: Vec<_> = release.model.workloads.iter().filter_map(|one| service(release, one)).collect();
    if objects.is_empty() {
        return objects;
    }
    let name = certificate_name(release);
    let hosts: Vec<_> = objects.iter().map(|service| format!("{}.{NAMESPACE}.svc", service.name())).collect();
    let certificate = json!({"secretName": name, "dnsNames": hosts, "issuerRef": {"kind": "Issuer", "name": name}});
    objects.push(release.object(CERT_MANAGER, "Issuer", &name, json!({"spec": {"selfSigned": {}}})));
    objects.push(release.object(CERT_MANAGER, "Certificate", &name, json!({"spec": certificate})));
    for (wanted, kind) in
        [WebhookType::Validating, WebhookType::Mutating].into_iter().zip(kinds::WEBHOOK_CONFIGURATIONS)
    {
        let members = release.model.manifests_webhooks.iter().filter(|webhook| webhook.r#type == wanted);
        let entries: Vec<_> = members.map(|webhook| admission_entry(release, webhook)).collect();
        if !entries.is_empty() {
            let rest = json!({"metadata": injection(release), "webhooks": entries});
            objects.push(release.cluster_object("admissionregistration.k8s.io/v1", kind, &release.clustername(), rest));
        }
    }
    objects
}
