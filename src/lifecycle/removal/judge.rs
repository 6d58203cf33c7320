//! From a footprint and a look at the cluster to a plan. It is pure, and repeats until nothing more follows.

use std::collections::{HashMap, HashSet};

use super::{
    Basis, Choices, CrdUse, Entry, Fate, Footprint, Plan, Shipped, Source, Stage, authorship,
    learn::CRD_LEAD_SECONDS,
    mounts::Mounts,
    policy::{Reconciles, reconciles},
    world::World,
};
use crate::{
    cluster::{Meta, Owner},
    lifecycle::{Via, Watched, helm::record, marker::Marker},
    object::{
        kinds,
        kinds::{ObjectId, group_of, key},
    },
};

pub struct Tie {
    pub basis: Basis,
    pub evidence: String,
}

type Key<'a> = (&'a str, &'a str, &'a str, &'a str);

/// Secrets that pods read beside a volume that stays, each with that volume's description.
type Keys = HashMap<ObjectId, String>;

pub struct Judge<'a> {
    pub footprint: &'a Footprint,
    pub choices: &'a Choices,
    pub world: &'a World,
    pub keys: &'a Keys,
    /// By UID: what goes, or has gone.
    pub going: HashMap<&'a str, &'a ObjectId>,
    /// Whether another namespace has a release of this name.
    pub has_namesake: bool,
    going_names: HashSet<Key<'a>>,
    shipped: HashMap<Key<'a>, Vec<&'a Shipped>>,
    crds: HashMap<&'a str, &'a Meta>,
    entries: HashMap<&'a str, Entry>,
    /// Where resources that the release reconciles stay.
    occupied: HashSet<&'a str>,
}

/// Brings the plan up to date. Evidence is remembered by UID, because removal destroys it. What the plan keeps stays
/// kept, so that nothing goes that the user saw as kept. Unless `may_ask` is set, an open question also keeps.
pub fn judge(plan: &mut Plan, world: &World, may_ask: bool) {
    let earlier = std::mem::take(&mut plan.entries);
    let settle = |footprint: &Footprint, keys: &Keys| {
        Judge::new(footprint, &plan.choices, world, keys).settle(&earlier, may_ask)
    };
    let mut entries = settle(&plan.footprint, &Keys::new());
    let going = entries.iter().filter(|entry| entry.fate == Fate::Remove);
    let known = plan.footprint.mounts.len();
    plan.footprint.mounts.extend(going.filter_map(|entry| Mounts::of(world.details.get(&entry.uid)?)));
    if plan.footprint.mounts.len() > known {
        entries = settle(&plan.footprint, &Keys::new());
    }
    let keys = keys_to_kept_volumes(&plan.footprint, world, &entries);
    if !keys.is_empty() && plan.choices.undoing.is_none() {
        entries = settle(&plan.footprint, &keys);
    }
    entries.sort_by(|a, b| (a.stage, &a.id.kind, &a.id).cmp(&(b.stage, &b.id.kind, &b.id)));
    plan.entries = entries;
}

fn keys_to_kept_volumes(footprint: &Footprint, world: &World, entries: &[Entry]) -> Keys {
    let going: HashSet<_> = entries.iter().filter(|entry| entry.fate == Fate::Remove).map(|entry| &entry.uid).collect();
    let staying =
        world.snapshot.objects.iter().filter(|claim| claim.id.kind == kinds::CLAIM && !going.contains(&claim.uid));
    let staying: Vec<_> = staying.map(|claim| &claim.id).collect();
    let mut keys = Keys::new();
    for mounts in &footprint.mounts {
        let volume = match staying.iter().find(|claim| mounts.includes(claim)) {
            Some(claim) => format!("the {claim}, which stays"),
            None if !world.snapshot.covers_in("persistentvolumeclaims", &mounts.namespace) => {
                "a volume that could not be listed".to_owned()
            }
            None => continue,
        };
        let secret = |name: &String| (ObjectId::new("v1", "Secret", &mounts.namespace, name), volume.clone());
        keys.extend(mounts.secrets.iter().map(secret));
    }
    keys
}

impl<'a> Judge<'a> {
    fn new(footprint: &'a Footprint, choices: &'a Choices, world: &'a World, keys: &'a Keys) -> Self {
        let objects = &world.snapshot.objects;
        let mut shipped = HashMap::<_, Vec<_>>::new();
        footprint.shipped.iter().for_each(|one| shipped.entry(one.id.key()).or_default().push(one));
        let mut releases = objects
            .iter()
            .filter_map(record::release_of)
            .chain(world.markers.iter().map(|marker| marker.release.clone()));

        Self {
            footprint,
            choices,
            world,
            keys,
            going: HashMap::new(),
            has_namesake: releases.any(|other| other.name == footprint.release.name && other != footprint.release),
            going_names: HashSet::new(),
            shipped,
            crds: objects
                .iter()
                .filter(|object| object.id.kind == kinds::CRD)
                .map(|crd| (crd.id.name.as_str(), crd))
                .collect(),
            entries: HashMap::new(),
            occupied: HashSet::new(),
        }
    }

    fn settle(mut self, earlier: &'a [Entry], may_ask: bool) -> Vec<Entry> {
        let remembered: HashMap<_, _> = earlier.iter().map(|entry| (entry.uid.as_str(), entry)).collect();
        for gone in earlier.iter().filter(|entry| self.world.object(&entry.uid).is_none()) {
            self.record(&gone.uid, &gone.id, gone.clone());
        }
        let candidates: Vec<_> =
            self.world.snapshot.objects.iter().filter(|object| object.label(key::BOOKKEEPING).is_empty()).collect();
        // What goes only ever grows, so this ends; the last round sees all of it.
        loop {
            let before = (self.going.len(), self.entries.len());
            self.occupied = self.occupied_namespaces();
            for object in &candidates {
                if !self.goes(&object.uid) {
                    match self.entry(object, remembered.get(object.uid.as_str()).copied(), may_ask) {
                        Some(entry) => self.record(&object.uid, &object.id, entry),
                        None => drop(self.entries.remove(object.uid.as_str())),
                    }
                }
            }
            if (self.going.len(), self.entries.len()) == before {
                return self.entries.into_values().collect();
            }
        }
    }

    fn record(&mut self, uid: &'a str, id: &'a ObjectId, entry: Entry) {
        if entry.fate == Fate::Remove {
            self.going.insert(uid, id);
            self.going_names.insert(id.key());
        }
        self.entries.insert(uid, entry);
    }

    fn entry(&self, object: &Meta, earlier: Option<&Entry>, may_ask: bool) -> Option<Entry> {
        if let Some(kept) = earlier.filter(|earlier| earlier.fate == Fate::Keep && earlier.stage < Stage::Crd) {
            return Some(kept.clone());
        }
        let remembered = earlier
            .filter(|earlier| !matches!(earlier.basis, Basis::Weak | Basis::Shared))
            .map(|earlier| Tie { basis: earlier.basis, evidence: earlier.evidence.clone() });
        let tie = match (self.evidence(object), self.owned(object)) {
            (Some(direct), _)
                if matches!(
                    direct.basis,
                    Basis::Record | Basis::Installed | Basis::Named | Basis::Resource | Basis::Crd | Basis::Shared
                ) =>
            {
                direct
            }
            (_, Some(owned)) => owned,
            // Its owner also owned something that stays, and so was deleted without its dependents.
            _ if object.owners.is_empty()
                && earlier.is_some_and(|earlier| (earlier.basis, earlier.fate) == (Basis::Owned, Fate::Remove)) =>
            {
                remembered?
            }
            (Some(direct), None) if direct.basis != Basis::Weak => direct,
            (direct, None) => remembered.or(direct)?,
        };
        let (mut fate, mut rule) = self.rule(object, &tie).or_else(|| {
            earlier
                .filter(|earlier| earlier.fate == Fate::Remove && object.deleting)
                .map(|_| (Fate::Remove, String::new()))
        })?;
        if fate == Fate::Ask && !may_ask {
            (fate, rule) = (Fate::Keep, format!("it appeared during the uninstall, and {rule}"));
        }
        let owner = object.owners.iter().find_map(|owner| self.entries.get(owner.uid.as_str()));
        let stage = match (tie.basis, object.id.kind.as_str()) {
            (Basis::Crd, _) => Stage::Crd,
            (_, "Operator") if object.id.group() == crate::lifecycle::olm::V0 => Stage::Crd,
            (_, "Namespace") => Stage::Namespace,
            _ if self.crd_use(self.world.resource_of(&object.id)).is_some() => Stage::Resource,
            (_, "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" | "APIService") => Stage::Gate,
            (Basis::Record | Basis::Installed, _) => Stage::Release,
            _ => owner.map(|owner| owner.stage).or(earlier.map(|earlier| earlier.stage)).unwrap_or(Stage::Leftover),
        };
        let owner = owner.map(|owner| owner.uid.clone()).or(earlier.and_then(|earlier| earlier.owner.clone()));
        Some(Entry {
            id: object.id.clone(),
            uid: object.uid.clone(),
            basis: tie.basis,
            evidence: tie.evidence,
            fate,
            rule,
            stage,
            owner,
        })
    }

    /// The tie of an object whose owners all go, be those references valid or not.
    fn owned(&self, object: &Meta) -> Option<Tie> {
        let owner = object.owners.iter().find(|owner| self.owner_goes(object, owner))?;
        if self.staying_owner(object).is_some() {
            return None;
        }
        let owner_created = self.world.object(&owner.uid).map(|owner| owner.created);
        let adopted = self.is_old(object)
            && owner_created.is_some_and(|created| created > object.created && Some(created) >= self.footprint.born);
        Some(Tie {
            basis: if adopted { Basis::Adopted } else { Basis::Owned },
            evidence: format!("owned by the {} {}", owner.kind, owner.name),
        })
    }

    fn owner_is_gone(&self, owner: &Owner) -> bool {
        self.world.object(&owner.uid).is_none() && self.world.sees(group_of(&owner.api_version), &owner.kind)
    }

    fn owner_goes(&self, object: &Meta, owner: &Owner) -> bool {
        let namespace = &object.id.namespace;
        let is_ours_alone = || {
            let is_watched = self.footprint.watched.covers(namespace)
                || *namespace == self.footprint.release.namespace
                || namespace.is_empty();
            is_watched
                && !self.is_old(object)
                && self.world.twins.is_empty()
                && !self.rivals().any(|rival| rival.watched.covers(namespace))
        };
        // It may have been made after its owner, a resource of ours, was deleted.
        let was_our_resource = || {
            let crd = self.crd_use(self.world.resource(group_of(&owner.api_version), &owner.kind));
            crd.is_some_and(|crd| reconciles(&self.footprint.grants, &crd.name, namespace) != Reconciles::No)
                && self.owner_is_gone(owner)
                && is_ours_alone()
        };
        self.goes(&owner.uid) || was_our_resource()
    }

    pub fn staying_owner<'m>(&self, object: &'m Meta) -> Option<&'m Owner> {
        object.owners.iter().find(|owner| !self.goes(&owner.uid) && !self.owner_is_gone(owner))
    }

    pub fn has_tied_owner(&self, object: &Meta) -> bool {
        object
            .owners
            .iter()
            .any(|owner| self.entries.get(owner.uid.as_str()).is_some_and(|entry| entry.basis != Basis::Shared))
    }

    pub fn goes(&self, uid: &str) -> bool {
        self.going.contains_key(uid)
    }

    /// Whether an object of this name goes or went, and no other has the name now.
    pub fn had(&self, id: &ObjectId) -> bool {
        let is_absent = || {
            !self
                .world
                .snapshot
                .objects
                .iter()
                .any(|object| object.id.name == id.name && object.id.key() == id.key() && !self.goes(&object.uid))
        };
        let was_shipped =
            self.shipped(id).any(|shipped| shipped.source != Source::Hook) && self.world.sees(id.group(), &id.kind);
        (self.going_names.contains(&id.key()) || was_shipped) && is_absent()
    }

    pub fn shipped<'s>(&'s self, id: &'s ObjectId) -> impl Iterator<Item = &'s Shipped> {
        let by_key: &'s HashMap<Key<'s>, Vec<&'s Shipped>> = &self.shipped;
        by_key.get(&id.key()).into_iter().flatten().copied()
    }

    /// Timestamps have whole seconds. An object of the release's first second counts as older, unless only programs
    /// wrote it and did so after the release had begun: an operator can start that fast.
    pub fn is_old(&self, object: &Meta) -> bool {
        let came_after = || {
            self.footprint.early_version.is_some_and(|early| object.version > early)
                && authorship::made_by_program(object)
        };
        self.footprint.born.is_some_and(|born| object.created < born || (object.created == born && !came_after()))
    }

    pub fn is_old_for_certain(&self, object: &Meta) -> bool {
        self.footprint.born.or(self.footprint.earlier_birth).is_some_and(|born| object.created < born)
    }

    pub fn crd_use(&self, name: &str) -> Option<&'a CrdUse> {
        self.footprint.crds.iter().find(|crd| crd.name == name)
    }

    pub fn crd_meta(&self, name: &str) -> Option<&'a Meta> {
        self.crds.get(name).copied()
    }

    pub fn came_with_release(&self, crd: &str) -> bool {
        let lead = |crd: &Meta| self.footprint.born.map(|born| born.as_second() - crd.created.as_second());
        self.crd_meta(crd)
            .is_some_and(|crd| crd.written_by_helm() && lead(crd).is_some_and(|lead| lead <= CRD_LEAD_SECONDS))
    }

    /// Whether a dunnage package created or adopted the CRD. OLM labels any CRD that it finds, so there age decides.
    pub fn manages(&self, crd: &CrdUse) -> bool {
        let is_labelled = self.crd_meta(&crd.name).is_some_and(|crd| crd.label(key::PACKAGE) == self.footprint.package);
        !crd.skipped
            && is_labelled
            && (self.footprint.via == Via::Helm || !self.footprint.found_crds.contains(&crd.name))
    }

    pub fn resources_of<'s>(&'s self, crd: &'s str) -> impl Iterator<Item = &'a Meta> + 's {
        self.world
            .snapshot
            .objects
            .iter()
            .filter(move |object| crd.ends_with(object.id.group()) && self.world.resource_of(&object.id) == crd)
    }

    pub fn rivals(&self) -> impl Iterator<Item = &'a Marker> {
        let uses: Vec<_> = self.footprint.crds.iter().map(|crd| crd.name.as_str()).collect();
        let package = &self.footprint.package;
        self.world
            .markers
            .iter()
            .filter(move |marker| marker.rivals(package, &uses) && marker.watched != Watched::Only(Vec::new()))
    }

    fn occupied_namespaces(&self) -> HashSet<&'a str> {
        let is_reconciled = |resource: &&Meta| {
            let (crd, namespace) = (self.world.resource_of(&resource.id), &resource.id.namespace);
            let is_served = || {
                self.footprint.watched.covers(namespace)
                    || reconciles(&self.footprint.grants, crd, namespace) != Reconciles::No
            };
            self.crd_use(crd).is_some() && !self.goes(&resource.uid) && is_served()
        };
        self.world
            .snapshot
            .objects
            .iter()
            .filter(is_reconciled)
            .map(|resource| resource.id.namespace.as_str())
            .collect()
    }

    /// A cluster-scoped resource may be served from anywhere, and a cluster-scoped operand may serve any resource.
    pub fn resources_stay_in(&self, namespace: &str) -> bool {
        self.occupied.contains(namespace)
            || self.occupied.contains("")
            || (namespace.is_empty() && !self.occupied.is_empty())
    }
}
