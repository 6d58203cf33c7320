//! One look at the cluster: every object's metadata, and what the few kinds that can point at a release say.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::{Hash, Hasher},
    sync::Arc,
};

use super::{
    inventory::{CrdUse, Inventory},
    usage::Usage,
};
use crate::object::{
    kinds::ObjectId,
    listing::{BlindSpot, Hidden, Listing, Lookup},
    meta::{Meta, Owner},
    rbac::{Account, Grant, Rbac},
    release::ReleaseId,
    tracking,
    tracking::{Scope, Tracking},
    workload::Workload,
};

#[derive(Default)]
pub struct Snapshot {
    listing: Listing,
    by_uid: HashSet<ByUid>,
    /// By group, then kind: such as `deployments.apps`.
    resources: HashMap<String, HashMap<String, String>>,
    /// Objects in a blind spot that could not be read by name either.
    pub unreadable: BTreeSet<ObjectId>,
    /// By UID.
    pub workloads: BTreeMap<String, Workload>,
    /// By UID.
    pub references: HashMap<String, Reference>,
    pub rbac: Rbac,
    /// By the name of a CRD that has a conversion webhook.
    pub conversions: BTreeMap<String, Conversion>,
    /// Of every release, this one included.
    pub usages: Vec<Usage>,
    /// The CRDs and hooks that other Helm releases ship.
    pub shipped_by_others: Vec<(ReleaseId, ObjectId)>,
    pub needs: Vec<Need>,
    /// Tracking policies by name, each with the UID of its object.
    pub policies: HashMap<String, (String, Scope)>,
    /// The names of the policies that have a binding, each with that binding's UID.
    pub policy_bindings: HashMap<String, String>,
}

/// A map from UIDs would hold each of them a second time.
struct ByUid(Arc<Meta>);

impl Borrow<str> for ByUid {
    fn borrow(&self) -> &str {
        &self.0.uid
    }
}

impl Hash for ByUid {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.uid.hash(state);
    }
}

impl PartialEq for ByUid {
    fn eq(&self, other: &Self) -> bool {
        self.0.uid == other.0.uid
    }
}

impl Eq for ByUid {}

/// What an object points at, other than its owners.
pub enum Reference {
    /// Each webhook's name, and its Service unless it calls a URL.
    Webhooks(Vec<(String, Option<ObjectId>)>),
    /// An APIService's Service.
    Backend(ObjectId),
    /// A binding's; `None` for each that is no ServiceAccount.
    Subjects(Vec<Option<Account>>),
    /// A Lease's.
    Holder(String),
    /// A PersistentVolume's, and whether its data outlasts that.
    Claim { uid: String, is_retained: bool },
}

pub struct Conversion {
    pub service: ObjectId,
    pub storage_version: String,
}

/// That one object of an installer's API cannot work without another.
pub struct Need {
    pub user: ObjectId,
    pub kind: &'static str,
    pub namespace: String,
    /// `None` for whichever object of that kind the namespace has.
    pub name: Option<String>,
}

impl Need {
    pub fn is_of(&self, id: &ObjectId) -> bool {
        id.kind == self.kind && id.is_in(&self.namespace) && self.name.as_ref().is_none_or(|name| *name == id.name)
    }
}

impl Snapshot {
    pub fn new(listing: Listing) -> Self {
        let by_uid = listing.objects.iter().rev().cloned().map(ByUid).collect();
        let mut resources = HashMap::<_, HashMap<_, _>>::new();
        for kind in &listing.kinds {
            resources.entry(kind.group.clone()).or_default().insert(kind.name.clone(), kind.resource());
        }
        Self { listing, by_uid, resources, ..Self::default() }
    }

    /// Adds one that was read by name.
    pub fn add(&mut self, object: Meta) {
        let object = Arc::new(object);
        if self.by_uid.insert(ByUid(object.clone())) {
            self.listing.objects.push(object);
        }
    }

    /// Notes that a resource could not be read after all.
    pub fn hide(&mut self, resource: &str, cause: String) {
        self.listing.blind_spots.push(BlindSpot { hidden: Hidden::Resource(resource.to_owned()), cause });
    }

    pub fn objects(&self) -> impl Iterator<Item = &Meta> + Clone {
        self.listing.objects.iter().map(Arc::as_ref)
    }

    /// Those of one kind, in a form that outlasts a change to the snapshot.
    pub fn of_kind(&self, group: &str, kind: &str) -> Vec<Arc<Meta>> {
        self.listing.objects.iter().filter(|object| object.id.is(group, kind)).cloned().collect()
    }

    pub fn blind_spots(&self) -> &[BlindSpot] {
        &self.listing.blind_spots
    }

    pub fn scope(&self) -> Option<&[String]> {
        self.listing.scope.as_deref()
    }

    /// One that was seen. To know whether another is gone, use [`look_up`](Self::look_up).
    pub fn seen(&self, uid: &str) -> Option<&Meta> {
        self.by_uid.get(uid).map(|object| object.0.as_ref())
    }

    /// An object that was asked for by name if its kind could not be listed, as those of a plan are.
    pub fn look_up(&self, id: &ObjectId, uid: &str) -> Lookup<&Meta> {
        match self.seen(uid) {
            Some(object) => Lookup::Found(object),
            None if self.unreadable.contains(id) => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    pub fn owner(&self, owner: &Owner) -> Lookup<&Meta> {
        match self.seen(&owner.uid) {
            Some(object) => Lookup::Found(object),
            None if self.sees(owner.group(), &owner.kind, None) => Lookup::Absent,
            None => Lookup::Unknown,
        }
    }

    /// Such as `deployments.apps`, if the kind is served.
    pub fn resource(&self, group: &str, kind: &str) -> Option<&str> {
        self.resources.get(group)?.get(kind).map(String::as_str)
    }

    pub fn resource_of(&self, id: &ObjectId) -> Option<&str> {
        self.resource(id.group(), &id.kind)
    }

    pub fn plural_of(&self, id: &ObjectId) -> Option<&str> {
        self.resource_of(id)?.split('.').next()
    }

    pub fn allows(&self, grants: &[Grant], verb: &str, id: &ObjectId) -> bool {
        let Some(plural) = self.plural_of(id) else { return false };
        grants.iter().any(|grant| grant.reaches(id.namespace()) && grant.rule.allows(verb, id.group(), plural))
    }

    /// The release's tracking, if it is in force.
    pub fn tracking(&self, release: &ReleaseId) -> Option<Tracking> {
        let name = tracking::name(release);
        let (policy, scope) = self.policies.get(&name)?;
        let since = self.seen(policy)?.created.max(self.seen(self.policy_bindings.get(&name)?)?.created);
        Some(Tracking { scope: scope.clone(), since, until: None })
    }

    /// Whether the release's policy has guarded the object's stamp all its life.
    pub fn vouches_for_stamp(&self, release: &ReleaseId, object: &Meta) -> bool {
        let is_guarded = |tracking: Tracking| {
            object.created >= tracking.since
                && self.plural_of(&object.id).is_some_and(|plural| tracking.scope.covers(object.id.group(), plural))
        };
        tracking::is_stamped(object, release) && self.tracking(release).is_some_and(is_guarded)
    }

    /// The release's CRD that defines this kind.
    pub fn crd_of<'a>(&self, inventory: &'a Inventory, group: &str, kind: &str) -> Option<&'a CrdUse> {
        inventory.crd(self.resource(group, kind)?)
    }

    pub fn is_resource_of(&self, inventory: &Inventory, owner: &Owner) -> bool {
        self.crd_of(inventory, owner.group(), &owner.kind).is_some()
    }

    /// Whether the CRD has a mark that only its creation for the release leaves.
    pub fn shows_maker(&self, inventory: &Inventory, crd: &Meta) -> bool {
        crd.is_created_for(&inventory.release)
            || self.vouches_for_stamp(&inventory.release, crd)
            || (!crd.owners.is_empty() && crd.owners.iter().all(|owner| self.is_resource_of(inventory, owner)))
    }

    /// Whether every object of the resource in this namespace was seen, or with `None` every one in the cluster.
    pub fn covers(&self, resource: &str, namespace: Option<&str>) -> bool {
        self.listing.covers(resource, namespace)
    }

    /// The same for a kind. One that is not served has no objects, unless its whole group does not answer.
    pub fn sees(&self, group: &str, kind: &str, namespace: Option<&str>) -> bool {
        match self.resource(group, kind) {
            Some(resource) => self.covers(resource, namespace),
            None => self.covers(&format!("*.{group}"), namespace),
        }
    }

    pub fn resources_of<'a>(&'a self, crd: &'a str) -> impl Iterator<Item = &'a Meta> {
        let is_of = move |object: &&Meta| crd.ends_with(object.id.group()) && self.resource_of(&object.id) == Some(crd);
        self.objects().filter(is_of)
    }
}
