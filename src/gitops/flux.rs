//! Flux's HelmRelease and Kustomization.

use serde_json::{Value, json};

use super::controller::{Controller, home, id};
use crate::{
    cluster::readiness,
    object::{digest, json::Json, kinds::ObjectId, meta::Meta, release::ReleaseId, view::view},
};

pub const FINALIZER: &str = "finalizers.fluxcd.io";
/// Helm's limit for a release's name.
const LONGEST_NAME: usize = 53;

view! {
    /// Either kind.
    Flux<'a> {
        target_namespace: Option<&'a str> = "spec" / "targetNamespace";
        storage_namespace: Option<&'a str> = "spec" / "storageNamespace";
        release_name: Option<&'a str> = "spec" / "releaseName";
        kubeconfig: &'a Value = "spec" / "kubeConfig";
        is_suspended: bool = "spec" / "suspend";
        helm_chart: Option<&'a str> = "status" / "helmChart";
        entries: Vec<Entry<'a>> = "status" / "inventory" / "entries";
    }

    Entry<'a> {
        id: &'a str = "id";
        version: &'a str = "v";
    }
}

fn read(object: &Value) -> Controller {
    let is_ready = readiness::condition(object, "Ready", "True").is_some();
    Controller {
        meta: Meta::of(object),
        elsewhere: (!Flux(object).kubeconfig().is_null()).then(|| "that of its kubeConfig".into()),
        is_paused: is_paused(object),
        status: if is_ready { "ready" } else { "not-ready" }.into(),
        ..Controller::default()
    }
}

pub fn read_helm_release(object: &Value) -> Controller {
    let (flux, controller) = (Flux(object), read(object));
    let by_default = flux.target_namespace().map_or(object.name().into(), |it| format!("{it}-{}", object.name()));
    let name = shorten(flux.release_name().unwrap_or(&by_default));
    let chart = flux.helm_chart().and_then(|chart| chart.split_once('/'));
    let chart = chart.map(|(namespace, name)| id("source.toolkit.fluxcd.io", "v1", "HelmChart", namespace, name));
    Controller {
        release: ReleaseId::new(home(flux.target_namespace(), &[], &controller.meta), &name),
        records_in: flux.storage_namespace().or(controller.meta.id.namespace()).map(str::to_owned),
        helpers: Vec::from_iter(chart),
        ..controller
    }
}

/// As Flux does.
fn shorten(name: &str) -> String {
    match name.get(..LONGEST_NAME - 13).filter(|_| name.len() > LONGEST_NAME) {
        Some(start) => format!("{start}-{}", &digest::sha256(name.as_bytes())[..12]),
        None => name.to_owned(),
    }
}

pub fn read_kustomization(object: &Value) -> Controller {
    let (flux, controller) = (Flux(object), read(object));
    let objects: Vec<_> = flux.entries().into_iter().filter_map(id_of).collect();
    let release = ReleaseId::new(home(flux.target_namespace(), &objects, &controller.meta), object.name());
    Controller { release, objects, ..controller }
}

/// From `NAMESPACE_NAME_GROUP_KIND`, in which a colon of the name is two underscores.
fn id_of(entry: Entry) -> Option<ObjectId> {
    let (namespace, rest) = entry.id().split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(id(group, entry.version(), kind, namespace, &name.replace("__", ":")))
}

pub fn is_paused(object: &Value) -> bool {
    Flux(object).is_suspended()
}

/// Flux neither reconciles a suspended object, nor uninstalls or prunes when it is deleted.
pub fn pausing(is_on: bool) -> Value {
    json!({"spec": {"suspend": is_on.then_some(true)}})
}
