//! The CRDs and the spec's further objects, and what of the package plain manifests cannot have.

use serde_json::{Value, json};

use super::{release::Release, webhooks};
use crate::{
    model::{Crd, Object, placeholder, placeholder::NAMESPACE},
    object::{
        common, digest,
        json::{Json, child_pointer, merge},
        kinds,
        kinds::key,
    },
    problem::Place,
};

/// A part of the chart that the manifests lack.
pub struct Omission {
    pub what: String,
    pub place: Place,
    pub remedy: &'static str,
}

const REMEDY: &str = "If the operator needs it, ship the same as an ordinary object with `target: manifests`.";

fn drop_helm_annotations(object: &mut Value) {
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.retain(|name, _| !name.starts_with(key::HOOK) && !name.starts_with("meta.helm.sh/"));
    }
}

pub fn crds(release: &Release) -> Vec<Value> {
    let spec = &release.model.spec;
    let ours = json!({
        "labels": {key::PACKAGE: spec.name},
        "annotations": {key::VERSION: spec.version, key::ARGO_SYNC_OPTIONS: kinds::CRD_SYNC_OPTIONS},
    });
    let definition = |crd: &Crd| {
        let mut definition = crd.definition.clone();
        for pointer in placeholder::places_in(&definition) {
            definition.pointer_mut(pointer).into_iter().for_each(|part| release.defaults.fill_values(part));
        }
        drop_helm_annotations(&mut definition);
        merge(&mut definition["metadata"], &ours);
        if let Some(webhook) = webhooks::converter(release, crd) {
            webhooks::convert_with(release, webhook, &mut definition);
        }
        definition
    };
    release.model.crds.iter().map(definition).collect()
}

/// Charts also make an ordinary object a hook, only to have it created early. That one stays in the cluster, and the
/// operator needs it.
fn is_transient_hook(object: &Value) -> bool {
    let is_at_install = object.annotation(key::HOOK).split(',').any(|event| event.trim().ends_with("-install"));
    let is_deleted = object.annotation(key::HOOK_DELETE_POLICY).contains("hook-succeeded");
    kinds::is_hook(object) && (!is_at_install || is_deleted || matches!(object.kind(), "Job" | "Pod"))
}

fn omission(release: &Release, extra: &Object) -> Option<Omission> {
    let (object, place) = (&extra.object, extra.place.clone());
    let name = release.fill_text(object.name());
    if is_transient_hook(object) {
        let what = format!("the {} {name}, a {} hook", object.kind(), object.annotation(key::HOOK));
        return Some(Omission { what, place, remedy: REMEDY });
    }
    // Its data must not be published, so there is nothing to put in its place.
    if kinds::is_secret(object) && !release.defaults.missing_in(object).is_empty() {
        let entries = kinds::SECRET_FIELDS.into_iter().flat_map(|field| object[field].entries());
        let keys = entries.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let what = format!("the Secret {name}, which whoever installs must create, with {keys}");
        return Some(Omission { what, place, remedy: "Tell your users so; install.yaml says it too." });
    }
    None
}

/// Whether Helm makes objects of this file of a chart.
fn holds_objects(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    ["templates/", "crds/", "charts/"].iter().any(|folder| path.starts_with(folder))
        && !name.starts_with('_')
        && name != "NOTES.txt"
}

pub fn omissions(release: &Release) -> Vec<Omission> {
    let mut omissions = Vec::new();
    for (index, hook) in release.model.hooks.iter().enumerate() {
        if release.defaults.is_on(hook.when.as_deref()) {
            let what = format!("the {} hook {}", hook.events.join(","), hook.name);
            omissions.push(Omission { what, place: release.model.place(format!("hooks/{index}")), remedy: REMEDY });
        }
    }
    for (path, _) in release.model.chart_files.iter().filter(|(path, _)| holds_objects(path)) {
        let (what, place) =
            (format!("the chart's file {path}"), release.model.place(child_pointer("chart/files", path)));
        omissions.push(Omission { what, place, remedy: REMEDY });
    }
    omissions.extend(release.defaults.objects().filter_map(|extra| omission(release, extra)));
    omissions
}

pub fn kept<'a>(release: &Release<'a>) -> Vec<&'a Object> {
    release.defaults.objects().filter(|extra| omission(release, extra).is_none()).collect()
}

pub fn shipped(release: &Release) -> Vec<Value> {
    let placed = |extra: &Object| {
        let mut object = extra.object.clone();
        release.defaults.fill_values(&mut object);
        drop_helm_annotations(&mut object);
        let view = common::Object(&object);
        if (view.api_version(), object.kind()) == ("batch/v1", "Job") {
            // A Job cannot be changed, so a changed one gets a new name.
            let stem: String = release.fill_text(object.name()).chars().take(56).collect();
            let hash = digest::sha256(view.spec().to_string().as_bytes());
            object["metadata"]["name"] = format!("{stem}-{}", &hash[..6]).into();
        }
        let (id, namespace) = (kinds::ObjectId::of(&object), Some(NAMESPACE).filter(|_| extra.namespaced));
        release.object_in(namespace, &id.api_version, &id.kind, &id.name, object)
    };
    kept(release).into_iter().map(placed).collect()
}
