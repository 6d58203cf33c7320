//! What the rules may ask: of the inventory and the snapshot, and of what has been decided so far.

use std::collections::{HashMap, HashSet};

use super::{
    choices::Choices,
    field_managers,
    inventory::{CrdUse, Inventory, Shipped, Source},
    other_installs,
    other_installs::Neighbour,
    plan::{Entry, Relation},
    reconciles::{Reconciles, reconciles},
    snapshot::Snapshot,
    trust,
    trust::Trust,
    usage::Usage,
};
use crate::object::{
    gitops, kinds,
    kinds::{Key, ObjectId, key},
    listing::Lookup,
    meta::{Meta, Owner},
    rbac::Grant,
    release::{ReleaseId, Watched},
    tracking,
};

/// Where releases say what they use.
const MARKERS: [&str; 2] = ["configmaps", "clusterserviceversions.operators.coreos.com"];
/// A new policy is in force within this time.
const POLICY_LAG_SECONDS: i64 = 2;
/// An apply of large manifests on a slow machine takes this long at most.
const LONGEST_APPLY_SECONDS: i64 = 300;

pub struct Facts<'a> {
    pub inventory: &'a Inventory,
    pub choices: &'a Choices,
    pub snapshot: &'a Snapshot,
    pub neighbours: Vec<Neighbour<'a>>,
    /// Every other release that says what it uses.
    pub other_releases: Vec<&'a Usage>,
    /// Secrets that pods read beside a volume that stays, each with that volume's description.
    pub keys: HashMap<ObjectId, String>,
    /// The namespaces of workloads that the operator made elsewhere, and that stay.
    pub applications: HashSet<String>,
    /// By UID: all that has been decided.
    pub entries: HashMap<&'a str, Entry>,
    /// Whether another namespace has a release of this name.
    pub has_namesake: bool,
    /// But for this release's own name.
    pub other_release_names: HashSet<String>,
    /// Each namespace with each field manager that may be the operator's, and wrote there before the install.
    pub earlier_writers: HashSet<(&'a str, &'a str)>,
    trusted: HashMap<&'a str, Trust>,
    /// What is deleted, or has been.
    deleted: HashMap<Key<'a>, &'a ObjectId>,
    by_name: HashMap<Key<'a>, &'a Meta>,
    shipped: HashMap<Key<'a>, Vec<&'a Shipped>>,
    /// Where custom resources that the release reconciles stay; `None` for cluster-scoped ones.
    occupied: HashSet<Option<&'a str>>,
}

fn earlier_writers<'a>(
    inventory: &Inventory,
    snapshot: &'a Snapshot,
    trusted: &HashMap<&str, Trust>,
) -> HashSet<(&'a str, &'a str)> {
    let began = inventory.installed_at.or(inventory.earlier_install);
    let mut writers = HashSet::new();
    for object in snapshot.objects().filter(|object| Some(object.created) < began) {
        let earlier = field_managers::writers(object).filter(|manager| Some(manager.time) < began);
        let names = earlier.map(|manager| manager.name.as_str()).filter(|name| trusted.contains_key(name));
        writers.extend(names.filter_map(|name| Some((object.id.namespace()?, name))));
    }
    writers
}

impl<'a> Facts<'a> {
    pub fn new(inventory: &'a Inventory, choices: &'a Choices, snapshot: &'a Snapshot) -> Self {
        let mut shipped = HashMap::<_, Vec<_>>::new();
        inventory.shipped.iter().for_each(|one| shipped.entry(one.id.key()).or_default().push(one));
        let is_other = |usage: &&Usage| !inventory.is_release(&usage.release) && !inventory.ships(&usage.source);
        let mut other_releases: Vec<_> = snapshot.usages.iter().filter(is_other).collect();
        other_releases.sort_by_key(|usage| &usage.source);
        let recorded = snapshot.objects().filter_map(Meta::record_of);
        let releases = recorded.chain(other_releases.iter().map(|usage| usage.release.clone()));
        let (namesakes, others): (Vec<_>, Vec<_>) =
            releases.filter(|other| !inventory.is_release(other)).partition(|it| it.name == inventory.release.name);
        let trusted = trust::by_manager(inventory, snapshot);
        // Only these are ever asked for by name.
        let is_named = |object: &&Meta| {
            ["Service", "ServiceAccount", "StatefulSet", kinds::CRD].contains(&object.id.kind.as_str())
                || inventory.conventions.owner_labels.is_some()
        };
        Self {
            has_namesake: namesakes.iter().any(|other| *other != inventory.release),
            other_release_names: others.into_iter().map(|other| other.name).collect(),
            earlier_writers: earlier_writers(inventory, snapshot, &trusted),
            neighbours: other_installs::neighbours(inventory, snapshot),
            trusted,
            by_name: snapshot.objects().filter(is_named).map(|object| (object.id.key(), object)).collect(),
            keys: HashMap::new(),
            applications: HashSet::new(),
            entries: HashMap::new(),
            deleted: HashMap::new(),
            occupied: HashSet::new(),
            inventory,
            choices,
            snapshot,
            other_releases,
            shipped,
        }
    }

    pub fn record(&mut self, uid: &'a str, id: &'a ObjectId, entry: Entry) {
        if entry.is_deleted() {
            self.deleted.insert(id.key(), id);
        }
        self.entries.insert(uid, entry);
    }

    pub fn is_deleted(&self, uid: &str) -> bool {
        self.entries.get(uid).is_some_and(Entry::is_deleted)
    }

    pub fn deleted_ids(&self) -> impl Iterator<Item = &ObjectId> {
        self.deleted.values().copied()
    }

    pub fn named<'s>(&'s self, key @ (group, kind, namespace, _): Key<'s>) -> Lookup<&'s Meta> {
        let by_name: &'s HashMap<Key<'s>, &'s Meta> = &self.by_name;
        match by_name.get(&key) {
            Some(object) => Lookup::Found(object),
            None if self.snapshot.sees(group, kind, namespace) => Lookup::Absent,
            None => Lookup::Unknown,
        }
    }

    /// Whether the object of this name is the release's and is deleted, or was, and no other has the name now.
    pub fn had(&self, id: &ObjectId) -> bool {
        match self.named(id.key()) {
            Lookup::Found(object) => self.is_deleted(&object.uid),
            Lookup::Absent => {
                let deleted: &HashMap<Key<'_>, &ObjectId> = &self.deleted;
                deleted.contains_key(&id.key()) || self.shipped(id).any(|shipped| shipped.source != Source::Hook)
            }
            Lookup::Unknown => false,
        }
    }

    pub fn shipped<'s>(&'s self, id: &'s ObjectId) -> impl Iterator<Item = &'s Shipped> {
        let by_key: &'s HashMap<Key<'s>, Vec<&'s Shipped>> = &self.shipped;
        by_key.get(&id.key()).into_iter().flatten().copied()
    }

    pub fn is_shipped_in(&self, id: &ObjectId, source: Source) -> bool {
        self.shipped(id).any(|shipped| shipped.source == source)
    }

    /// An owner that is neither deleted nor known to be gone.
    pub fn staying_owner<'m>(&self, object: &'m Meta) -> Option<&'m Owner> {
        let stays = |owner: &&Owner| !matches!(self.snapshot.owner(owner), Lookup::Absent);
        object.owners.iter().filter(|owner| !self.is_deleted(&owner.uid)).find(stays)
    }

    pub fn has_owner_in_plan(&self, object: &Meta) -> bool {
        let mut entries = object.owners.iter().filter_map(|owner| self.entries.get(owner.uid.as_str()));
        entries.any(|entry| !entry.is(Relation::Shared))
    }

    /// The other release or GitOps controller that says that it is theirs. Operators copy annotations to what they
    /// make, so Helm must have written it.
    pub fn other_holder(&self, object: &Meta) -> Option<String> {
        let inventory = self.inventory;
        if inventory.has_applied(object) {
            return None;
        }
        let heeds_marks = inventory.conventions.applies || !inventory.controllers.is_empty();
        let applier = gitops::applier(object).filter(|id| heeds_marks && !inventory.is_controller(id));
        if let Some(applier) = applier {
            return Some(format!("it belongs to the {applier}"));
        }
        let release = object.release().filter(|release| !self.inventory.is_release(release))?;
        (object.written_by_helm() || object.owners.is_empty())
            .then(|| format!("it belongs to the Helm release {release}"))
    }

    /// Timestamps have whole seconds. An object of the release's first second counts as older, unless only programs
    /// wrote it and did so after the release had begun: an operator can start that fast.
    pub fn is_old(&self, object: &Meta) -> bool {
        let Some(installed_at) = self.inventory.installed_at else { return false };
        let came_after = || {
            self.inventory.early_version.is_some_and(|early| object.version > Some(early))
                && field_managers::made_by_program(object)
        };
        object.created < installed_at || (object.created == installed_at && !came_after())
    }

    pub fn is_old_for_certain(&self, object: &Meta) -> bool {
        self.inventory.installed_at.or(self.inventory.earlier_install).is_some_and(|at| object.created < at)
    }

    /// Whether it was there well before the release was applied over it.
    pub fn predates_apply(&self, object: &Meta) -> bool {
        let is_early = |at: jiff::Timestamp| at.as_second() - object.created.as_second() > LONGEST_APPLY_SECONDS;
        self.inventory.conventions.applies && self.inventory.installed_at.is_some_and(is_early)
    }

    pub fn is_at_home(&self, object: &Meta) -> bool {
        object.id.is_in(self.inventory.home())
    }

    /// The release's CRD that defines this kind.
    pub fn crd_of(&self, group: &str, kind: &str) -> Option<&'a CrdUse> {
        self.snapshot.crd_of(self.inventory, group, kind)
    }

    pub fn live_crd<'s>(&'s self, name: &'s str) -> Lookup<&'s Meta> {
        self.named(("apiextensions.k8s.io", kinds::CRD, None, name))
    }

    /// Whether a dunnage package created or adopted the CRD.
    pub fn manages(&self, crd: &CrdUse) -> bool {
        let Lookup::Found(live) = self.live_crd(&crd.name) else { return false };
        let is_labelled = live.label(key::PACKAGE).is_some_and(|label| self.inventory.has_package(label));
        is_labelled && !crd.skipped && !self.inventory.found_crds.contains(&crd.name)
    }

    /// Other releases that would reconcile the same custom resources, where they watch.
    pub fn overlapping_releases(&self) -> impl Iterator<Item = &'a Usage> {
        self.other_releases.iter().copied().filter(|usage| {
            usage.overlaps(self.inventory.package.as_deref(), |crd| self.inventory.crd(crd).is_some())
                && usage.watched != Watched::Only(Vec::new())
        })
    }

    pub fn other_watcher(&self, namespace: Option<&str>) -> Option<&'a ReleaseId> {
        self.overlapping_releases().find(|other| other.watched.covers(namespace)).map(|other| &other.release)
    }

    /// What could not be listed, not even in the release's namespace, and might hide an overlapping release.
    pub fn releases_hidden_by(&self) -> Option<&'static str> {
        MARKERS.into_iter().find(|resource| !self.snapshot.covers(resource, Some(self.inventory.home())))
    }

    pub fn may_have_claims_in(&self, namespace: Option<&str>) -> bool {
        let is_there = |object: &Meta| object.id.kind == kinds::CLAIM && object.id.namespace() == namespace;
        !self.snapshot.sees("", kinds::CLAIM, namespace) || self.snapshot.objects().any(is_there)
    }

    pub fn may_create(&self, grants: &[Grant], id: &ObjectId) -> bool {
        self.snapshot.allows(grants, "create", id)
    }

    /// `None` for a field manager that nothing shows to be the operator's.
    pub fn trust(&self, manager: &str) -> Option<Trust> {
        self.trusted.get(manager).copied()
    }

    pub fn other_installs(&self) -> impl Iterator<Item = &Neighbour<'a>> {
        self.neighbours.iter().filter(|other| other.is_same_operator)
    }

    pub fn other_install_that_may_make(&self, object: &Meta) -> Lookup<&ObjectId> {
        self.nearest(object, self.other_installs().filter(|other| self.may_create(&other.grants, &object.id)))
    }

    /// Another install that could have made it, or another workload that has its field manager's uncommon name.
    pub fn other_maker(&self, object: &Meta) -> Lookup<&ObjectId> {
        let uncommon: Vec<_> = field_managers::of(object).filter(|name| !field_managers::is_generic(name)).collect();
        let able = self.neighbours.iter().filter(|other| {
            let has_name = uncommon.iter().any(|name| other.may_write_as(name));
            (has_name && other.has_further_roles)
                || ((has_name || other.is_same_operator) && self.may_create(&other.grants, &object.id))
        });
        self.nearest(object, able)
    }

    /// One in the object's own namespace first.
    fn nearest<'s>(&self, object: &Meta, others: impl Iterator<Item = &'s Neighbour<'a>>) -> Lookup<&'a ObjectId>
    where
        'a: 's,
    {
        match others.map(|other| other.id).min_by_key(|other| other.namespace != object.id.namespace) {
            Some(other) => Lookup::Found(other),
            None if other_installs::hidden_by(self.snapshot).is_some() => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    /// A workload that is not the release's, and whose creations get its stamp.
    pub fn other_user_of_accounts(&self) -> Lookup<&ObjectId> {
        let (inventory, snapshot) = (self.inventory, self.snapshot);
        let Some(tracking) = &inventory.tracking else { return Lookup::Absent };
        let is_ours = |object: &Meta| {
            inventory.ships(&object.id) || !object.owners.is_empty() || tracking::is_stamped(object, &inventory.release)
        };
        let mut users = snapshot.workloads.iter().filter(|(_, it)| tracking.scope.accounts.contains(&it.account));
        let sees_all = |namespace| kinds::WORKLOADS.iter().all(|kind| snapshot.sees("apps", kind, Some(namespace)));
        match users.find(|(uid, _)| snapshot.seen(uid).is_some_and(|object| !is_ours(object))) {
            Some((_, workload)) => Lookup::Found(&workload.id),
            None if tracking.scope.accounts.iter().all(|account| sees_all(&account.namespace)) => Lookup::Absent,
            None => Lookup::Unknown,
        }
    }

    /// Whether tracking shows that the release did not create it, or might, if its policy could be read.
    pub fn may_be_unmade(&self, object: &Meta) -> bool {
        let (release, snapshot) = (&self.inventory.release, self.snapshot);
        let is_hidden =
            [tracking::POLICY, tracking::BINDING].iter().any(|kind| !snapshot.sees(tracking::GROUP, kind, None));
        self.is_known_unmade(object)
            || (is_hidden && snapshot.objects().any(|other| tracking::is_stamped(other, release)))
    }

    /// Whether it would have a stamp, had the release created it.
    pub fn is_known_unmade(&self, object: &Meta) -> bool {
        let (inventory, id) = (self.inventory, &object.id);
        let Some(tracking) = &inventory.tracking else { return false };
        let is_in_time = object.created.as_second() >= tracking.since.as_second() + POLICY_LAG_SECONDS
            && tracking.until.is_none_or(|until| object.created <= until);
        let mut with_rights = inventory.accounts.iter().filter(|account| account.name != "default");
        is_in_time
            && with_rights.all(|account| tracking.scope.accounts.contains(account))
            && self.snapshot.plural_of(id).is_some_and(|plural| tracking.scope.covers(id.group(), plural))
            && !tracking::is_stamped(object, &inventory.release)
    }

    /// Call it again when more has been decided.
    pub fn find_occupied_namespaces(&mut self) {
        let stays = |resource: &&Meta| {
            let Some(crd) = self.crd_of(resource.id.group(), &resource.id.kind) else { return false };
            let namespace = resource.id.namespace();
            !self.is_deleted(&resource.uid)
                && (self.inventory.watched.covers(namespace)
                    || reconciles(&self.inventory.grants, &crd.name, namespace) != Reconciles::No)
        };
        self.occupied = self.snapshot.objects().filter(stays).map(|resource| resource.id.namespace()).collect();
    }

    /// A cluster-scoped resource may be served from anywhere, and a cluster-scoped operand may serve any resource.
    pub fn resources_may_stay_in(&self, namespace: Option<&str>) -> bool {
        self.occupied.contains(&namespace)
            || self.occupied.contains(&None)
            || (namespace.is_none() && !self.occupied.is_empty())
            || self.inventory.crds.iter().any(|crd| !self.snapshot.covers(&crd.name, namespace))
    }
}
