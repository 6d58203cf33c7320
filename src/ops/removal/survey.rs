//! Takes a snapshot of a real cluster. What cannot be read becomes a blind spot.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap, HashSet},
    fmt,
};

use anyhow::Result;
use serde_json::Value;

use super::{copies::Copies, details};
use crate::{
    cluster::{Cluster, Follower, Reply, concurrently},
    installer::helm::{Record, inventory::shared_objects},
    object::{
        api_kind::Kind,
        json::Json,
        kinds,
        kinds::ObjectId,
        meta::{Meta, Owner},
        release::ReleaseId,
    },
    ownership,
    ownership::{Inventory, Plan, Snapshot, Source},
};

/// Remembers what does not change between looks.
pub struct Surveyor<'a> {
    cluster: &'a Cluster,
    /// By the UID of another release's record.
    shipped: HashMap<String, Vec<ObjectId>>,
    /// By UID, without their schemas.
    crds: HashMap<String, Value>,
    follower: Follower,
    copies: Copies,
}

/// Notes a failure to read what the snapshot claims to have seen.
pub fn hide(snapshot: &mut Snapshot, (group, kind): (&str, &str), namespace: Option<&str>, cause: impl fmt::Display) {
    let resource = snapshot.resource(group, kind).filter(|resource| snapshot.covers(resource, namespace));
    if let Some(resource) = resource.map(str::to_owned) {
        snapshot.hide(&resource, format!("{cause:#}"));
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            shipped: HashMap::new(),
            crds: HashMap::new(),
            follower: Follower::default(),
            copies: Copies::default(),
        }
    }

    /// Has the next look list every kind. If `has_later_looks`, those will read little more than what has changed.
    pub fn start_anew(&mut self, has_later_looks: bool) {
        self.follower.reset(has_later_looks);
        self.copies.keeps = has_later_looks;
    }

    pub async fn look(&mut self, plan: &Plan) -> Result<Snapshot> {
        let (inventory, namespaces) = (&plan.inventory, plan.inventory.namespaces());
        // A watch may lag behind our own writes, and a CRD is deleted on the strength of an empty list.
        let related: HashSet<_> = plan.named().map(|id| (id.group(), id.kind.as_str())).collect();
        let is_related =
            |kind: &Kind| related.contains(&(&kind.group, &kind.name)) || inventory.crd(&kind.resource()).is_some();
        let mut snapshot = Snapshot::new(self.cluster.list_or_follow(&namespaces, &self.follower, &is_related).await?);
        self.ask_by_name(&mut snapshot, plan).await;
        self.read_whole(&mut snapshot, &details::KINDS, &namespaces, details::add).await;
        self.read_crds(&mut snapshot, inventory).await;
        self.read_other_records(&mut snapshot, inventory).await;
        self.read_bare_pods(&mut snapshot, inventory).await;
        self.read_roles(&mut snapshot, inventory).await;
        Ok(snapshot)
    }

    /// One may be allowed to get what one may not list.
    async fn ask_by_name(&self, snapshot: &mut Snapshot, plan: &Plan) {
        let unseen: BTreeSet<_> =
            plan.named().filter(|id| !snapshot.sees(id.group(), &id.kind, id.namespace())).collect();
        for (id, reply) in unseen.iter().zip(concurrently(unseen.iter().map(|id| self.cluster.get(id))).await) {
            match reply {
                Ok(Some(object)) => snapshot.add(Meta::of(&object)),
                // The kind of a group that does not answer is unknown, and its objects may be there.
                Ok(None) if self.cluster.kind(id.group(), &id.kind).is_some() => {}
                Ok(None) | Err(_) => drop(snapshot.unreadable.insert((*id).clone())),
            }
        }
    }

    /// Gives `add` each object of these groups, kinds and label selectors.
    pub async fn read_whole(
        &self,
        snapshot: &mut Snapshot,
        kinds: &[(&str, &str, Option<&str>)],
        namespaces: &[String],
        mut add: impl FnMut(&mut Snapshot, &Value),
    ) {
        let mut requests = Vec::new();
        for (group, kind, selector) in kinds.iter().copied() {
            let listed = snapshot.of_kind(group, kind);
            if !snapshot.sees(group, kind, None) {
                requests.extend(namespaces.iter().map(|place| (group, kind, Some(place.as_str()), selector, vec![])));
            } else if !listed.is_empty() {
                requests.push((group, kind, None, selector, listed));
            }
        }
        // Each object is dropped as it is read, since these lists can be large.
        let shared = RefCell::new(|object: &Value| add(snapshot, object));
        let add = |object: &Value| shared.borrow_mut()(object);
        let lists = requests.iter().map(|(group, kind, place, selector, listed)| async move {
            if place.is_none() && selector.is_none() {
                return self.copies.read(self.cluster, listed, add).await;
            }
            self.cluster.list_as(group, kind, *place, *selector, |object| add(&object)).await.map(drop)
        });
        let replies = concurrently(lists).await;
        for ((group, kind, namespace, ..), reply) in requests.into_iter().zip(replies) {
            if let Err(error) = reply {
                hide(snapshot, (group, kind), namespace, error);
            }
        }
    }

    async fn read_crds(&mut self, snapshot: &mut Snapshot, inventory: &Inventory) {
        let is_used = |crd: &&Meta| crd.id.kind == kinds::CRD && inventory.crd(&crd.id.name).is_some();
        let used: Vec<_> = snapshot.objects().filter(is_used).cloned().collect();
        let read = async |crd: &Meta| {
            let mut definition = self.cluster.get(&crd.id).await?;
            if let Some(definition) = &mut definition {
                definition["spec"].list_mut("versions").iter_mut().for_each(|version| drop(version.take_key("schema")));
            }
            Reply::Ok(definition.map(|definition| (crd.uid.clone(), definition)))
        };
        for reply in concurrently(used.iter().filter(|crd| !self.crds.contains_key(&crd.uid)).map(&read)).await {
            match reply {
                Ok(definition) => self.crds.extend(definition),
                Err(error) => hide(snapshot, ("apiextensions.k8s.io", kinds::CRD), None, error),
            }
        }
        for definition in used.iter().filter_map(|crd| self.crds.get(&crd.uid)) {
            details::add(snapshot, definition);
            // So that requests go to the stored version, which needs no conversion webhook.
            self.cluster.learn(Kind::of_crd(definition));
        }
    }

    async fn read_other_records(&mut self, snapshot: &mut Snapshot, inventory: &Inventory) {
        let has_hooks = inventory.shipped.iter().any(|shipped| shipped.source == Source::Hook);
        if inventory.crds.is_empty() && inventory.accounts.is_empty() && !has_hooks {
            return;
        }
        self.read_records(snapshot, |release| !inventory.is_release(release)).await;
    }

    /// The CRDs and hooks of the Helm releases that `is_wanted` picks.
    pub async fn read_records(&mut self, snapshot: &mut Snapshot, is_wanted: impl Fn(&ReleaseId) -> bool) {
        let is_other = |(release, record): &(ReleaseId, &Meta)| {
            is_wanted(release) && !matches!(record.label("status"), Some("uninstalled" | "uninstalling"))
        };
        let others = Record::newest(snapshot.objects()).into_iter().filter(is_other);
        let others: Vec<_> = others.map(|(release, record)| (release, record.clone())).collect();
        let read = async |secret: &Meta| {
            let Some(stored) = self.cluster.get(&secret.id).await? else { return Ok(None) };
            anyhow::Ok(Some((secret.uid.clone(), shared_objects(&Record::decode(stored)?, self.cluster)?)))
        };
        let unread = others.iter().map(|(_, secret)| secret).filter(|secret| !self.shipped.contains_key(&secret.uid));
        for reply in concurrently(unread.map(&read)).await {
            match reply {
                Ok(shipped) => self.shipped.extend(shipped),
                Err(error) => snapshot.hide("secrets", format!("{error:#}")),
            }
        }
        for (release, secret) in others {
            let shipped = self.shipped.get(&secret.uid).into_iter().flatten();
            snapshot.shipped_by_others.extend(shipped.map(|id| (release.clone(), id.clone())));
        }
    }

    /// An operator that runs bare pods has no workload to say which Secrets go with a volume.
    async fn read_bare_pods(&self, snapshot: &mut Snapshot, inventory: &Inventory) {
        let claims = snapshot.objects().filter(|object| object.id.kind == kinds::CLAIM);
        let with_claims: BTreeSet<_> = claims.map(|claim| claim.id.namespace()).collect();
        let is_ours = |owner: &Owner| snapshot.is_resource_of(inventory, owner);
        let pods = snapshot.objects().filter(|pod| {
            pod.id.is("", "Pod") && with_claims.contains(&pod.id.namespace()) && pod.owners.iter().any(is_ours)
        });
        let pods = pods.map(|pod| pod.id.clone()).collect();
        self.read_each(snapshot, pods).await;
    }

    /// The roles that could show a controller, and all those of the ServiceAccounts that run the release's images.
    async fn read_roles(&self, snapshot: &mut Snapshot, inventory: &Inventory) {
        for kind in ["ClusterRole", "Role"] {
            if (inventory.crds.is_empty() && inventory.accounts.is_empty()) || !snapshot.sees(kinds::RBAC, kind, None) {
                continue;
            }
            let (listed, rbac) = (snapshot.of_kind(kinds::RBAC, kind), RefCell::new(&mut snapshot.rbac));
            let add = |role: &Value| {
                if details::may_show_controller(role) {
                    rbac.borrow_mut().add(role);
                }
            };
            if let Err(error) = self.copies.read(self.cluster, &listed, add).await {
                hide(snapshot, (kinds::RBAC, kind), None, error);
            }
        }
        let running = snapshot.workloads.values().filter(|workload| ownership::runs_image_of(inventory, workload));
        let accounts = running.map(|workload| &workload.account).chain(&inventory.accounts);
        let missing = accounts.flat_map(|account| snapshot.rbac.missing_roles(account)).cloned().collect();
        self.read_each(snapshot, missing).await;
    }

    async fn read_each(&self, snapshot: &mut Snapshot, ids: BTreeSet<ObjectId>) {
        for (id, reply) in ids.iter().zip(concurrently(ids.iter().map(|id| self.cluster.get(id))).await) {
            match reply {
                Ok(object) => object.iter().for_each(|object| details::add(snapshot, object)),
                Err(error) => hide(snapshot, (id.group(), &id.kind), id.namespace(), error),
            }
        }
    }
}
