//! The data that garbage collection would delete with an object that a change drops.

use std::collections::{HashMap, hash_map::Entry};

use tokio::sync::Mutex;

use crate::{
    cluster::{ApiError, Cluster, Reply},
    object::{
        kinds,
        kinds::ObjectId,
        meta::{Meta, Owner},
    },
};

/// The volumes and namespaces that an object owns, directly or not.
pub enum OwnedData {
    Nothing,
    Found(Vec<ObjectId>),
    /// They could not be read, and objects of its kind are known to own some.
    Likely(ApiError),
    /// They could not be read, and objects of its kind are not known to own any.
    Unlikely(ApiError),
}

impl OwnedData {
    pub fn is_at_risk(&self) -> bool {
        matches!(self, Self::Found(_) | Self::Likely(_))
    }
}

/// Reads each list and each owner once, so it serves one review of one change.
pub struct Dependents<'a> {
    cluster: &'a Cluster,
    /// Locked while it is filled, so that concurrent questions share one request.
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// By kind and namespace.
    data: HashMap<(String, Option<String>), Vec<Meta>>,
    owners: Owners,
}

/// The owners of each object that has been read, by its UID and the namespace in which it was sought.
type Owners = HashMap<(String, Option<String>), Vec<Owner>>;

impl<'a> Dependents<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, seen: Mutex::default() }
    }

    /// Another owner may be going too, so none excuses one.
    pub async fn data_of(&self, object: &Meta) -> OwnedData {
        match self.find(object).await {
            Ok(data) if data.is_empty() => OwnedData::Nothing,
            Ok(data) => OwnedData::Found(data),
            Err(error) if is_likely_owner(&object.id) => OwnedData::Likely(error),
            Err(error) => OwnedData::Unlikely(error),
        }
    }

    async fn find(&self, object: &Meta) -> Reply<Vec<ObjectId>> {
        let (cluster, namespace) = (self.cluster, object.id.namespace());
        let data_kinds: &[&str] = if namespace.is_some() { &[kinds::CLAIM] } else { &kinds::DATA };
        let Seen { data, owners } = &mut *self.seen.lock().await;
        let mut owned = Vec::new();
        for kind in data_kinds.iter().filter_map(|kind| cluster.kind("", kind)) {
            let listed = match data.entry((kind.name.clone(), object.id.namespace().map(str::to_owned))) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(cluster.list_metadata(&kind, namespace, None).await?),
            };
            for data in listed.iter().filter(|data| !is_ephemeral(data)) {
                if descends_from(cluster, data, &object.uid, owners).await? {
                    owned.push(data.id.clone());
                }
            }
        }
        Ok(owned)
    }
}

/// Whether controllers are known to make objects of this kind the owners of volumes.
fn is_likely_owner(id: &ObjectId) -> bool {
    let is_custom = id.group().contains('.') && !id.group().ends_with(".k8s.io");
    is_custom || id.is("apps", "StatefulSet")
}

/// Kubernetes names the claim of a pod's ephemeral volume after that pod.
fn is_ephemeral(claim: &Meta) -> bool {
    claim.owners.iter().any(|owner| owner.kind == "Pod" && claim.id.name.starts_with(&format!("{}-", owner.name)))
}

async fn descends_from(cluster: &Cluster, data: &Meta, ancestor: &str, known: &mut Owners) -> Reply<bool> {
    let (mut line, mut next) = (data.owners.to_vec(), 0);
    while let Some(owner) = line.get(next).cloned() {
        if owner.uid == ancestor {
            return Ok(true);
        }
        let key = (owner.uid.clone(), data.id.namespace().map(str::to_owned));
        if !known.contains_key(&key) {
            let id = ObjectId::new(&owner.api_version, &owner.kind, data.id.namespace(), &owner.name);
            let live = cluster.get(&id).await?.as_ref().map(Meta::of).filter(|live| live.uid == owner.uid);
            known.insert(key.clone(), live.map(|live| live.owners.into_vec()).unwrap_or_default());
        }
        let is_new = |further: &&Owner| line.iter().all(|seen| seen.uid != further.uid);
        let further: Vec<_> = known[&key].iter().filter(is_new).cloned().collect();
        line.extend(further);
        next += 1;
    }
    Ok(false)
}
