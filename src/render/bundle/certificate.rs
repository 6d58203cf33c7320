//! OLM makes a webhook's certificate and mounts it. A pod that was written for the chart's has volumes that would
//! wait for ever for a Secret which no bundle makes.

use serde_json::{Value, json};

use crate::{
    model::{CERTIFICATE_FOLDER, Model},
    object::{
        certificate::{self, Certificate},
        json::Json,
        olm,
        pod::{Container, Mount, Pod, Volume},
    },
    spec::Target,
};

/// `pod` serves webhooks as the Deployment `deployment`.
pub fn use_olms(model: &Model, pod: &mut Value, deployment: &str) {
    let mut replaced = Vec::new();
    for container in pod.list_mut("containers") {
        if let Some(mounts) = container.get_mut("volumeMounts").and_then(Value::as_array_mut) {
            let own = mounts.extract_if(.., |mount| Mount(mount).path() == CERTIFICATE_FOLDER);
            replaced.extend(own.map(|mount| Mount(&mount).name().clone()));
        }
    }
    let mounts = Pod(pod).all_containers().into_iter().flat_map(Container::volume_mounts);
    let mounted: Vec<_> = mounts.map(|mount| mount.name().clone()).collect();
    let secrets = secrets_of_chart(model);
    let Some(volumes) = pod.get_mut("volumes").and_then(Value::as_array_mut) else { return };
    volumes.retain(|volume| !replaced.contains(Volume(volume).name()) || mounted.contains(Volume(volume).name()));
    for volume in volumes {
        let Some(secret) = Volume(volume).secret() else { continue };
        if replaced.contains(Volume(volume).name()) || secrets.contains(&secret) {
            volume["secret"]["secretName"] = json!(format!("{}-cert", olm::webhook_service(deployment)));
            // OLM's Secret has no `ca.crt`, and a missing key would stop the pod.
            if let Some(items) = volume["secret"].get_mut("items").and_then(Value::as_array_mut) {
                items.retain(|item| item["key"] == "tls.crt" || item["key"] == "tls.key");
            }
        }
    }
}

/// Those that cert-manager fills for the chart's own webhook configurations.
fn secrets_of_chart(model: &Model) -> Vec<&str> {
    let of_chart =
        || model.objects.iter().filter(|extra| extra.target == Some(Target::Helm)).map(|extra| &extra.object);
    let clients = || of_chart().chain(model.crds.iter().map(|crd| &crd.definition));
    let serving = of_chart().filter(|object| certificate::serves_any(object, clients()));
    serving.map(|object| Certificate(object).secret()).collect()
}
