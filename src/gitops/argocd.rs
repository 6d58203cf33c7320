//! Argo CD's Application.

use serde_json::{Value, json};

use super::controller::{Controller, home, id};
use crate::object::{json::Json, kinds::ObjectId, meta::Meta, release::ReleaseId, view::view};

const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";

view! {
    Application<'a> {
        server: Option<&'a str> = "spec" / "destination" / "server";
        cluster: Option<&'a str> = "spec" / "destination" / "name";
        namespace: Option<&'a str> = "spec" / "destination" / "namespace";
        source: Source<'a> = "spec" / "source";
        sources: Vec<Source<'a>> = "spec" / "sources";
        resources: Vec<Resource<'a>> = "status" / "resources";
        synced: Vec<Resource<'a>> = "status" / "operationState" / "syncResult" / "resources";
        sync_status: Option<&'a str> = "status" / "sync" / "status";
    }

    Source<'a> {
        release: Option<&'a str> = "helm" / "releaseName";
        chart: Option<&'a str> = "chart";
        revision: Option<&'a str> = "targetRevision";
    }

    Resource<'a> {
        group: &'a str = "group";
        version: &'a str = "version";
        kind: &'a str = "kind";
        namespace: &'a str = "namespace";
        name: &'a str = "name";
        hook_type: Option<&'a str> = "hookType";
        requires_pruning: bool = "requiresPruning";
    }
}

fn id_of(resource: &Resource) -> ObjectId {
    id(resource.group(), resource.version(), resource.kind(), resource.namespace(), resource.name())
}

/// `server` is this cluster's address.
pub fn read(object: &Value, server: &str) -> Controller {
    let (application, meta) = (Application(object), Meta::of(object));
    let resources = application.resources();
    // Hooks are not among its resources.
    let hooks = application.synced().into_iter().filter(|resource| resource.hook_type().is_some());
    let objects: Vec<_> = resources.iter().copied().chain(hooks).map(|resource| id_of(&resource)).collect();
    let sources = [vec![application.source()], application.sources()].concat();
    let name = sources.iter().find_map(|source| source.release()).unwrap_or(object.name());
    let chart = sources.iter().find(|source| source.chart().is_some());
    let here = ["https://kubernetes.default.svc", "in-cluster", server.trim_end_matches('/')];
    let destination = application.server().or(application.cluster());
    Controller {
        release: ReleaseId::new(home(application.namespace(), &objects, &meta), name),
        elsewhere: destination.filter(|it| !here.contains(&it.trim_end_matches('/'))).map(str::to_owned),
        dropped: resources.iter().filter(|resource| resource.requires_pruning()).map(id_of).collect(),
        is_paused: is_paused(object),
        package: chart.and_then(|source| source.chart()).map(str::to_owned),
        version: chart.and_then(|source| source.revision()).map(str::to_owned),
        status: application.sync_status().unwrap_or("unknown").to_owned(),
        objects,
        meta,
        ..Controller::default()
    }
}

pub fn is_paused(object: &Value) -> bool {
    object.annotation(SKIP_RECONCILE) == "true"
}

/// It stops self-heal, automated syncs and requested ones alike.
pub fn pausing(is_on: bool) -> Value {
    json!({"metadata": {"annotations": {SKIP_RECONCILE: is_on.then_some("true")}}})
}

/// Those that cascade, and those that run delete hooks.
pub fn is_own_finalizer(name: &str) -> bool {
    name.split('/').next().is_some_and(|domain| domain.ends_with("-finalizer.argocd.argoproj.io"))
}
