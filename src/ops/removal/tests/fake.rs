//! A cluster in memory, with garbage collection, that fails on cue.

use std::{cell::RefCell, collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    cluster::{ApiError, Progress, Reply},
    installer,
    installer::Mandate,
    object::{
        api_kind::Kind,
        json::Json,
        kinds,
        kinds::ObjectId,
        listing::{BlindSpot, Hidden, Listing},
        meta::Meta,
        release::ReleaseId,
    },
    ops::{
        backup::Wanted,
        removal::{Pace, Removal, Site, details},
    },
    ownership::{Inventory, Plan, Snapshot},
    stored::{Via, plan::StoredPlan},
};

/// Served even where a case has none, so that they can be hidden.
const SERVED: [(&str, &[&str]); 3] = [
    ("", &["ConfigMap", "Secret", "Pod", "Service", "ServiceAccount", kinds::CLAIM]),
    ("apps", &kinds::WORKLOADS),
    (kinds::RBAC, &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"]),
];

/// Given the cluster and a call such as `delete Secret ops/a`, it may change the one and fail the other.
type Cue = Box<dyn Fn(&FakeCluster, &str) -> Reply<()>>;

pub struct FakeCluster {
    pub objects: RefCell<Vec<Value>>,
    /// Resources that can be neither listed nor read.
    pub hidden: RefCell<BTreeSet<String>>,
    pub kinds: Vec<Kind>,
    shipped_by_others: Vec<(ReleaseId, ObjectId)>,
    pub cue: Cue,
    pub calls: RefCell<Vec<String>>,
    /// UIDs.
    pub backed_up: RefCell<BTreeSet<String>>,
    pub stored_plan: RefCell<Option<Plan>>,
}

pub fn resource_of(id: &ObjectId) -> String {
    kind(id.group(), &id.kind).resource()
}

fn kind(group: &str, name: &str) -> Kind {
    Kind { group: group.into(), name: name.into(), plural: kinds::guess_plural(name), ..Kind::default() }
}

pub fn merge_patch(object: &mut Value, patch: &Value) {
    for (key, value) in patch.entries() {
        match value {
            Value::Null => drop(object.take_key(key)),
            Value::Object(_) => merge_patch(&mut object[key], value),
            _ => object[key] = value.clone(),
        }
    }
}

impl FakeCluster {
    pub fn new(objects: Vec<Value>, hidden: BTreeSet<String>, shipped_by_others: Vec<(ReleaseId, ObjectId)>) -> Self {
        let mut kinds: Vec<_> =
            SERVED.iter().flat_map(|(group, names)| names.iter().map(|it| kind(group, it))).collect();
        kinds.extend(objects.iter().filter(|object| object.kind() == kinds::CRD).map(Kind::of_crd));
        kinds.extend(objects.iter().map(ObjectId::of).map(|id| kind(id.group(), &id.kind)));
        kinds.sort_by_key(Kind::resource);
        kinds.dedup_by_key(|kind| kind.resource());
        Self {
            objects: objects.into(),
            hidden: hidden.into(),
            kinds,
            shipped_by_others,
            cue: Box::new(|_, _| Ok(())),
            calls: RefCell::default(),
            backed_up: RefCell::default(),
            stored_plan: RefCell::default(),
        }
    }

    /// As a command does: from the stored plan, if there is one.
    pub async fn removal(&self, plan: Plan) -> Result<Removal<&Self>> {
        let stored = self.stored_plan.borrow().clone();
        let choices = plan.choices.clone();
        let stored = stored.map(|plan| StoredPlan::new(plan, Via::Helm).open(installer::of(Via::Helm).conventions()));
        Removal::plan(self, stored.unwrap_or(plan), choices, false).await
    }

    pub fn uids(&self) -> BTreeSet<String> {
        self.objects.borrow().iter().map(|object| object.uid().to_owned()).collect()
    }

    fn call(&self, call: String) -> Reply<()> {
        self.calls.borrow_mut().push(call.clone());
        (self.cue)(self, &call)
    }

    fn is_hidden(&self, id: &ObjectId) -> bool {
        self.hidden.borrow().contains(&resource_of(id))
    }

    fn read(&self, verb: &str, id: &ObjectId) -> Reply<Vec<Value>> {
        self.call(format!("{verb} {id}"))?;
        if self.is_hidden(id) {
            return Err(ApiError::new(403, "forbidden"));
        }
        Ok(self.objects.borrow().iter().filter(|object| object.kind() == id.kind).cloned().collect())
    }

    /// With what a CRD, a namespace or an owner takes along. A finalizer is never removed.
    pub fn remove(&self, uid: &str, orphans: bool) {
        let mut objects = self.objects.borrow_mut();
        let Some(index) = objects.iter().position(|object| object.uid() == uid) else { return };
        if !objects[index]["metadata"]["finalizers"].is_blank() {
            objects[index]["metadata"]["deletionTimestamp"] = json!("2026-02-01T00:00:00Z");
            return;
        }
        let gone = ObjectId::of(&objects.remove(index));
        let mut taken = Vec::new();
        for object in objects.iter_mut() {
            let (id, mut owners) = (ObjectId::of(object), object["metadata"]["ownerReferences"].list().to_vec());
            let was_owned = owners.extract_if(.., |owner| owner["uid"] == uid).count() > 0;
            if (was_owned && owners.is_empty() && !orphans)
                || (gone.kind == kinds::CRD && resource_of(&id) == gone.name)
                || (object["spec"]["claimRef"]["uid"] == uid
                    && object["spec"]["persistentVolumeReclaimPolicy"] == "Delete")
                || (gone.kind == "Namespace" && id.is_in(&gone.name))
            {
                taken.push(object.uid().to_owned());
            } else if was_owned {
                object["metadata"]["ownerReferences"] = json!(owners);
            }
        }
        drop(objects);
        taken.iter().for_each(|uid| self.remove(uid, false));
    }
}

impl Site for &FakeCluster {
    fn pace(&self) -> Pace {
        Pace { timeout: Duration::ZERO, quiet: Duration::ZERO }
    }

    fn tell(&self, _: Progress, _: &str) {}

    async fn look(&mut self, plan: &Plan) -> Result<Snapshot> {
        self.call("look".into())?;
        let (objects, hidden) = (self.objects.borrow(), self.hidden.borrow());
        let seen = || objects.iter().filter(|object| !self.is_hidden(&ObjectId::of(object)));
        let spot = |name: &String| {
            let hidden = if name.contains('/') { Hidden::GroupVersion } else { Hidden::Resource };
            BlindSpot { hidden: hidden(name.clone()), cause: "forbidden".into() }
        };
        let mut snapshot = Snapshot::new(Listing {
            objects: seen().map(|object| Meta::of(object).into()).collect(),
            kinds: self.kinds.clone(),
            blind_spots: hidden.iter().map(spot).collect(),
            scope: None,
        });
        seen().filter(|object| object.kind() != "Job").for_each(|object| details::add(&mut snapshot, object));
        let named = plan.named();
        snapshot.unreadable.extend(named.filter(|id| self.is_hidden(id)).cloned());
        snapshot
            .shipped_by_others
            .extend(self.shipped_by_others.iter().filter(|_| !hidden.contains("secrets")).cloned());
        Ok(snapshot)
    }

    fn stop_following(&mut self, _: &Plan) {}

    async fn list(&self, like: &ObjectId) -> Reply<Vec<Meta>> {
        Ok(self.read("list", like)?.iter().map(Meta::of).collect())
    }

    async fn get(&self, id: &ObjectId) -> Reply<Option<Value>> {
        Ok(self.read("get", id)?.into_iter().find(|object| ObjectId::of(object) == *id))
    }

    async fn patch(&self, id: &ObjectId, patch: &Value) -> Reply<()> {
        self.call(format!("patch {id}"))?;
        let mut objects = self.objects.borrow_mut();
        objects.iter_mut().filter(|object| ObjectId::of(object) == *id).for_each(|object| merge_patch(object, patch));
        Ok(())
    }

    async fn delete(&self, object: &Meta, orphan_dependents: bool) -> Reply<()> {
        self.call(format!("delete {}", object.id))?;
        self.remove(&object.uid, orphan_dependents);
        Ok(())
    }

    async fn back_up(&mut self, wanted: &Wanted, _: &[&str]) -> Result<Option<PathBuf>> {
        self.call("back up".into())?;
        self.backed_up
            .borrow_mut()
            .extend(wanted.installed.iter().chain(&wanted.others).map(|object| object.uid.clone()));
        Ok(None)
    }

    async fn store(&self, plan: &Plan) -> Result<()> {
        self.call("store".into())?;
        self.stored_plan.replace(Some(plan.clone()));
        Ok(())
    }

    async fn forget(&self, _: &ReleaseId) -> Result<()> {
        self.call("forget".into())?;
        self.stored_plan.take();
        Ok(())
    }

    fn keep_receipt(&self, _: &Plan) -> Result<()> {
        Ok(self.call("keep a receipt".into())?)
    }

    async fn check_installer(&self) -> Result<()> {
        Ok(self.call("find the installer".into())?)
    }

    async fn run_pre_delete_hooks(&self, _: &Inventory, _: &Mandate) -> Result<bool> {
        Ok(false)
    }

    async fn leave_unfinished(&self, _: &Inventory, _: &Mandate) -> Result<()> {
        Ok(())
    }

    async fn run_installer(&self, inventory: &Inventory, mandate: &Mandate) -> Result<()> {
        self.call("run the installer".into())?;
        let objects: Vec<_> = self.objects.borrow().iter().map(Meta::of).collect();
        let is_its =
            |it: &&Meta| mandate.allowed.contains(&it.id) || it.record_of().as_ref() == Some(&inventory.release);
        objects.iter().filter(is_its).for_each(|object| self.remove(&object.uid, false));
        Ok(())
    }
}
