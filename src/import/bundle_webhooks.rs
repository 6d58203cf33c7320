//! A ClusterServiceVersion's webhook definitions, as the spec's webhooks.

use serde_json::{Value, json};

use super::{Draft, Need};
use crate::{
    model::CERTIFICATE_FOLDER,
    object::{
        certificate::INJECT_CA,
        crd::Crd,
        csv::{Csv, WebhookDefinition},
        json::Json,
        names,
        pod::{Container, Mount, Pod},
    },
};

impl Draft {
    pub(super) fn csv_webhooks(&mut self, csv: Csv) {
        for definition in csv.webhooks() {
            self.csv_webhook(definition.0.clone());
        }
        let converted: Vec<_> = csv.webhooks().into_iter().flat_map(WebhookDefinition::converted_crds).collect();
        let mut crds = std::mem::take(&mut self.crds);
        for crd in &mut crds {
            let is_converted = converted.contains(&crd.name());
            self.drop_certificate_wiring(crd, is_converted);
        }
        self.crds = crds;
    }

    /// Bundles that kustomize built still name the Certificate and the Service of the operator's plain manifests.
    fn drop_certificate_wiring(&mut self, crd: &mut Value, is_converted: bool) {
        if is_converted && !crd["spec"].take_key("conversion").is_null() {
            self.changed("The CRD's own `conversion` is dropped: OLM and the chart each write theirs.", crd);
        }
        if !Crd(crd).has_conversion_webhook()
            && let Some(annotations) = crd.pointer_mut("/metadata/annotations")
            && !annotations.take_key(INJECT_CA).is_null()
        {
            self.changed(format!("The annotation {INJECT_CA} is dropped: the bundle has no such Certificate."), crd);
        }
    }

    /// The fields that the spec has its own names for are taken out of `options`, and the rest is passed on.
    fn csv_webhook(&mut self, mut options: Value) {
        let (deployment, given_name) = (options.take_key("deploymentName"), options.take_key("generateName"));
        let workloads = self.view().workloads();
        let Some(index) = workloads.iter().position(|workload| *workload.object_name() == deployment) else {
            self.decide(format!("The webhook {given_name} names no deployment of the CSV, so it is dropped."));
            return;
        };
        let (target, service_port) = (options.take_key("targetPort"), options.take_key("containerPort"));
        let containers = workloads[index].pod().all_containers();
        let named = containers.iter().find_map(|container| container.named_port(&target)).filter(|_| !target.is_null());
        let port = target.as_u64().or(named).or(service_port.as_u64()).unwrap_or(443);
        let workload = workloads[index].name().to_owned();
        if unmount_certificate(&mut self.spec["workloads"][index]["pod"]) {
            let what =
                "The pod's own mount of the webhook certificate is dropped: OLM and the chart each mount theirs.";
            self.note(Need::Changed, what, None);
        }
        let kind =
            options.take_key("type").text().trim_end_matches("Webhook").trim_end_matches("Admission").to_lowercase();
        let name = self.webhook_name(given_name.text(), &kind);
        let (path, rules, crds) =
            (options.take_key("webhookPath"), options.take_key("rules"), options.take_key("conversionCRDs"));
        let entry = json!({
            "name": name,
            "type": kind,
            "workload": workload,
            "port": port,
            "path": path.as_str().unwrap_or("/"),
            "rules": rules,
            "crds": crds,
            "options": options,
        });
        self.spec.push_to("webhooks", entry.without_blanks());
    }

    /// Kubernetes wants three segments, and a name that no other webhook of this type has.
    pub(super) fn webhook_name(&mut self, given: &str, kind: &str) -> String {
        let stem = if given.split('.').count() >= 3 {
            given.to_owned()
        } else {
            format!("{}.{}.webhook", names::file_stem(given), self.view().name())
        };
        let earlier = self.view().webhooks();
        let (mut name, mut number) = (stem.clone(), 1);
        while earlier.iter().any(|webhook| webhook.name() == name && webhook.kind() == kind) {
            number += 1;
            name = format!("{number}-{stem}");
        }
        if name != given {
            self.note(Need::Changed, format!("The webhook {given} is now named {name}."), None);
        }
        name
    }
}

/// Drops the mounts where OLM puts the certificate, with the volumes that nothing else mounts. Says whether there
/// were any.
fn unmount_certificate(pod: &mut Value) -> bool {
    let mut unmounted = Vec::new();
    for container in pod.list_mut("containers") {
        if let Some(mounts) = container.get_mut("volumeMounts").and_then(Value::as_array_mut) {
            unmounted.extend(mounts.extract_if(.., |mount| Mount(mount).path() == CERTIFICATE_FOLDER));
        }
    }
    let others = Pod(pod).all_containers().into_iter().flat_map(Container::volume_mounts);
    let still_mounted: Vec<_> = others.map(|mount| mount.name().clone()).collect();
    let was_unmounted = |name: &Value| unmounted.iter().any(|mount| Mount(mount).name() == name);
    if let Some(volumes) = pod.get_mut("volumes").and_then(Value::as_array_mut) {
        volumes.retain(|volume| !was_unmounted(&volume["name"]) || still_mounted.contains(&volume["name"]));
    }
    !unmounted.is_empty()
}
