//! `scan`: takes the snapshot that `verify` takes, of no release in particular. It only reads.

#[cfg(test)]
mod tests;

use std::{cell::RefCell, collections::BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::removal::{Surveyor, details, hide};
use crate::{
    cluster::{Cluster, Session, concurrently},
    object::{
        kinds,
        kinds::ObjectId,
        meta::{Meta, Owner},
    },
    ownership::{
        Snapshot,
        scan::{self, Request, Scan, Wiring},
    },
};

const CRDS: (&str, &str) = ("apiextensions.k8s.io", kinds::CRD);
/// Read whole, beside what every snapshot reads.
const MORE_KINDS: [(&str, &str, Option<&str>); 4] = [
    (kinds::RBAC, "Role", None),
    (kinds::RBAC, "ClusterRole", None),
    ("batch", "CronJob", None),
    ("", "Service", None),
];

/// A CRD without its schemas, which for a whole cluster would take gigabytes as JSON values.
#[derive(Deserialize, Serialize)]
struct CrdOutline {
    metadata: Value,
    spec: SpecOutline,
}

#[derive(Deserialize, Serialize)]
struct SpecOutline {
    conversion: Option<Value>,
    versions: Vec<VersionOutline>,
}

#[derive(Deserialize, Serialize)]
struct VersionOutline {
    name: String,
    storage: bool,
    subresources: Option<Value>,
}

pub async fn scan(session: &Session, namespace: Option<&str>, cluster_flags: &[String]) -> Result<Scan> {
    let cluster = &session.cluster;
    let request = Request { namespace, began: cluster.now(), cluster_flags };
    let fallback = [namespace.unwrap_or(&cluster.default_namespace).to_owned()];
    let mut snapshot = Snapshot::new(cluster.list_everything(&fallback).await?);
    let (mut surveyor, mut wiring) = (Surveyor::new(cluster), Wiring::default());
    let mut add = |snapshot: &mut Snapshot, object: &Value| {
        details::add(snapshot, object);
        wiring.add(object);
    };
    let kinds = [&details::KINDS[..], &MORE_KINDS].concat();
    surveyor.read_whole(&mut snapshot, &kinds, &fallback, &mut add).await;
    read_crds(cluster, &mut snapshot, &mut add).await;
    read_other_pods(cluster, &mut snapshot, &mut wiring).await;
    surveyor.read_records(&mut snapshot, |_| true).await;
    if let Some(name) = namespace.filter(|_| snapshot.sees("", "Namespace", None))
        && !snapshot.objects().any(|object| object.id == ObjectId::of_namespace(name))
    {
        session.warn(format!("there is no namespace {name}, so this shows only what still points at it"));
    }
    Ok(scan::scan(&snapshot, &wiring, &request))
}

async fn read_crds(cluster: &Cluster, snapshot: &mut Snapshot, mut add: impl FnMut(&mut Snapshot, &Value)) {
    match cluster.list_parts::<CrdOutline>(CRDS.0, CRDS.1).await {
        Ok(crds) => {
            for CrdOutline { metadata, spec } in crds {
                let crd = json!({"apiVersion": kinds::CRD_API, "kind": kinds::CRD, "metadata": metadata, "spec": spec});
                add(snapshot, &crd);
            }
        }
        Err(error) => hide(snapshot, CRDS, None, error),
    }
}

/// A controller can also be a bare pod, a Job, or a workload of a custom kind.
async fn read_other_pods(cluster: &Cluster, snapshot: &mut Snapshot, wiring: &mut Wiring) {
    let is_read = |owner: &Owner| snapshot.workloads.contains_key(&owner.uid);
    let leads_to_one =
        |owner: &Owner| is_read(owner) || snapshot.seen(&owner.uid).is_some_and(|set| set.owners.iter().any(is_read));
    let is_other = |pod: &&Meta| pod.id.is("", "Pod") && !pod.owners.iter().any(leads_to_one);
    let namespaces = snapshot.objects().filter(is_other).filter_map(|pod| pod.id.namespace());
    let namespaces: BTreeSet<_> = namespaces.map(str::to_owned).collect();
    let wiring = RefCell::new(wiring);
    let add = |pod: Value| wiring.borrow_mut().add(&pod);
    let lists = namespaces.iter().map(|namespace| cluster.list_as("", "Pod", Some(namespace), None, add));
    for (namespace, reply) in namespaces.iter().zip(concurrently(lists).await) {
        if let Err(error) = reply {
            hide(snapshot, ("", "Pod"), Some(namespace), error);
        }
    }
}
