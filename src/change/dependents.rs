//! The data that garbage collection would delete with an object that a change drops.

use std::collections::HashMap;

use crate::{
    cluster::{Cluster, Reply},
    object::{
        kinds,
        kinds::ObjectId,
        meta::{Meta, Owner},
    },
};

/// The volumes and namespaces that it owns, directly or not. Another owner may be going too, so none excuses one.
pub async fn data_of(cluster: &Cluster, object: &Meta) -> Reply<Vec<ObjectId>> {
    let namespace = object.id.namespace();
    let data_kinds: &[&str] = if namespace.is_some() { &[kinds::CLAIM] } else { &kinds::DATA };
    let (mut owned, mut owners) = (Vec::new(), HashMap::new());
    for kind in data_kinds.iter().filter_map(|kind| cluster.kind("", kind)) {
        for data in cluster.list_metadata(&kind, namespace, None).await? {
            if !is_ephemeral(&data) && descends_from(cluster, &data, &object.uid, &mut owners).await? {
                owned.push(data.id);
            }
        }
    }
    Ok(owned)
}

/// Whether controllers are known to make objects of this kind the owners of volumes.
pub fn is_likely_owner(id: &ObjectId) -> bool {
    let is_custom = id.group().contains('.') && !id.group().ends_with(".k8s.io");
    is_custom || id.is("apps", "StatefulSet")
}

/// Kubernetes names the claim of a pod's ephemeral volume after that pod.
fn is_ephemeral(claim: &Meta) -> bool {
    claim.owners.iter().any(|owner| owner.kind == "Pod" && claim.id.name.starts_with(&format!("{}-", owner.name)))
}

/// `known` holds, by UID, the owners of each object that has been read.
async fn descends_from(
    cluster: &Cluster,
    data: &Meta,
    ancestor: &str,
    known: &mut HashMap<String, Vec<Owner>>,
) -> Reply<bool> {
    let (mut line, mut next) = (data.owners.clone(), 0);
    while let Some(owner) = line.get(next).cloned() {
        if owner.uid == ancestor {
            return Ok(true);
        }
        if !known.contains_key(&owner.uid) {
            let id = ObjectId::new(&owner.api_version, &owner.kind, data.id.namespace(), &owner.name);
            let live = cluster.get(&id).await?.as_ref().map(Meta::of).filter(|live| live.uid == owner.uid);
            known.insert(owner.uid.clone(), live.map(|live| live.owners).unwrap_or_default());
        }
        let is_new = |further: &&Owner| line.iter().all(|seen| seen.uid != further.uid);
        let further: Vec<_> = known[&owner.uid].iter().filter(is_new).cloned().collect();
        line.extend(further);
        next += 1;
    }
    Ok(false)
}
