//! From the names of what was applied to an inventory of the live objects that agree.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::agreement::Expectation;
use crate::{
    cluster::{Cluster, concurrently},
    gitops::{Controller, Controllers},
    object::{
        gitops,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
    },
    ownership::{Dispute, Inventory, Source},
    stored::{marker, marker::Marker},
};

/// What names a release's objects.
pub struct Sources {
    /// The objects of the user's files.
    pub written: Vec<Value>,
    pub markers: Vec<Marker>,
    pub controller: Option<Controller>,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.markers.is_empty() && self.controller.is_none()
    }

    /// Each once, in the scope that its kind has.
    fn ids(&self, cluster: &Cluster, home: &str) -> Vec<ObjectId> {
        let listed = self.markers.iter().flat_map(Marker::objects);
        let tracked = self.controller.iter().flat_map(|controller| controller.objects.iter().cloned());
        let mut ids = Vec::<ObjectId>::new();
        for mut id in self.written.iter().map(ObjectId::of).chain(listed).chain(tracked) {
            if let Some(kind) = cluster.kind(id.group(), &id.kind) {
                id.namespace = kind.namespaced.then(|| id.namespace().unwrap_or(home).into());
            }
            ids.push(id);
        }
        let mut seen = HashSet::new();
        ids.iter().filter(|id| !id.name.is_empty() && seen.insert(id.key())).cloned().collect()
    }
}

fn is_workload(id: &ObjectId) -> bool {
    id.group() == "apps" && kinds::WORKLOADS.contains(&id.kind.as_str())
}

/// One that cannot be read is left out. It is then never deleted, and the survey reports it.
async fn read_live(cluster: &Cluster, ids: &[ObjectId]) -> Result<BTreeMap<ObjectId, Value>> {
    let mut live = BTreeMap::new();
    for (id, reply) in ids.iter().zip(concurrently(ids.iter().map(|id| cluster.get(id))).await) {
        match reply {
            Err(error) if error.is_forbidden() && !is_workload(id) => {}
            reply => live.extend(reply.with_context(|| format!("cannot read the {id}"))?.map(|it| (id.clone(), it))),
        }
    }
    Ok(live)
}

/// Those that run none of the release's workloads.
async fn other_controllers(cluster: &Cluster, ids: &[ObjectId], sources: &Sources) -> Controllers {
    let mut others = Controllers::read(cluster, None).await;
    others.seen.retain(|other| {
        sources.controller.as_ref().is_none_or(|own| own.meta.uid != other.meta.uid)
            && !ids.iter().any(|id| is_workload(id) && other.wants(id))
    });
    others
}

/// Argo CD does not mark CRDs, and an object has only the mark of the last controller that applied it.
fn why_shared(id: &ObjectId, others: &Controllers) -> Option<String> {
    if let Some(other) = others.seen.iter().find(|other| other.wants(id)) {
        return Some(format!("the {} has it too", other.meta.id));
    }
    let (_, hidden) = others.hidden.first().filter(|_| id.kind == kinds::CRD)?;
    Some(format!("{hidden}s could not be listed, so one may have it too"))
}

pub async fn read(cluster: &Cluster, mut inventory: Inventory, sources: Sources) -> Result<Inventory> {
    let release = inventory.release.clone();
    let ids = sources.ids(cluster, &release.namespace);
    let live = read_live(cluster, &ids).await?;
    let places: Vec<_> = live.keys().filter(|id| is_workload(id)).filter_map(ObjectId::namespace).collect();
    if let Some(other) =
        places.first().filter(|_| sources.controller.is_none() && !places.contains(&&*release.namespace))
    {
        bail!(
            "the workloads that the release {release} names are in the namespace {other}: check the namespace, or \
             name its objects with --manifests"
        );
    }
    let expectation = Expectation::new(&release, &ids, &live, sources.controller.as_ref());
    let others = other_controllers(cluster, &ids, &sources).await;
    let written_ids: Vec<_> = sources.written.iter().map(ObjectId::of).collect();
    // Of two with one name, the first counts.
    let in_files: HashMap<_, _> = written_ids.iter().map(ObjectId::key).zip(&sources.written).rev().collect();
    let mut objects = Vec::new();
    for id in &ids {
        let written = in_files.get(&id.key()).copied();
        let Some(object) = live.get(id) else {
            objects.extend(written.cloned());
            inventory.ship(id.clone(), Source::Manifest, false);
            continue;
        };
        let shared = why_shared(id, &others).map(|reason| Dispute { reason, is_anothers: true });
        match expectation.dispute(object, written).or(shared) {
            Some(dispute) if is_workload(id) => {
                bail!(
                    "the {id} is not that of the release {release}: {}. Check the name and the manifests",
                    dispute.reason
                )
            }
            Some(dispute) => {
                inventory.disputed.insert(object.uid().into(), dispute);
                inventory.ship(id.clone(), Source::Manifest, false);
            }
            None => {
                inventory.applied.insert(object.uid().into());
                objects.push(object.clone());
            }
        }
    }
    add(&mut inventory, &objects);
    let markers = objects.iter().filter_map(Marker::of).filter(|marker| marker.meta().id.is_in(&release.namespace));
    let markers: Vec<_> = markers.collect();
    date(&mut inventory, &objects);
    inventory.package = sources.controller.as_ref().and_then(|it| it.package.clone()).or(Some(release.name));
    // An Application that has not been compared yet lists nothing.
    inventory.lacks_record = ids.is_empty();
    inventory.controllers.extend(sources.controller.map(|controller| controller.meta.id));
    for crd in markers.iter().flat_map(Marker::folder_crds) {
        inventory.ship(ObjectId::crd(&crd), Source::Folder, false);
    }
    marker::declare_all(&markers, &mut inventory)?;
    Ok(inventory)
}

fn add(inventory: &mut Inventory, objects: &[Value]) {
    // A hook that was applied as an ordinary object is the release's, but its account is not the operator's.
    let is_hook = |object: &Value| kinds::is_hook(object) || !object.annotation(key::ARGO_HOOK).is_empty();
    let (hooks, manifest): (Vec<_>, Vec<_>) =
        objects.iter().cloned().partition(|it| is_hook(it) && !is_workload(&ObjectId::of(it)));
    inventory.add(&manifest, Source::Manifest);
    inventory.add(&hooks, Source::Hook);
    for object in objects.iter().filter(|object| gitops::asks_to_be_kept(object)) {
        inventory.ship(ObjectId::of(object), Source::Manifest, true);
    }
}

/// By its workloads, their accounts and its markers. Anything else may have been there long before it was applied over.
fn date(inventory: &mut Inventory, objects: &[Value]) {
    let is_own = |object: &Meta| {
        let is_account =
            |id: &ObjectId| inventory.accounts.iter().any(|it| id.is_in(&it.namespace) && it.name == id.name);
        is_workload(&object.id)
            || object.label(key::MARKER).is_some()
            || (object.id.is("", "ServiceAccount") && object.id.name != "default" && is_account(&object.id))
    };
    let own: Vec<_> =
        objects.iter().map(Meta::of).filter(|it| inventory.applied.contains(&it.uid) && is_own(it)).collect();
    inventory.installed_at = own.iter().map(|object| object.created).min();
    inventory.identity = own.into_iter().map(|object| object.uid).collect();
}
