//! Creates what a backup holds and the cluster lacks, in an order that lets the operator find all as it left it.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    fresh, order,
    order::{Saved, Turn, needs},
};
use crate::{
    change::wait,
    cluster::{Reply, Session, absent_as_none, concurrently},
    installer::helm::Record,
    object::{
        api_kind::Kind,
        json::Json,
        kinds,
        kinds::ObjectId,
        meta::{Meta, Owner},
        webhook::{ClientConfig, Configuration},
    },
    ops::{restored::Restored, track},
    stored::backup::StoredBackup,
};

pub struct Recreation<'a> {
    session: &'a Session,
    backup: &'a StoredBackup,
    dry_run: bool,
    /// By the UID that an object had: the one that it has now.
    uids: HashMap<String, String>,
    /// The namespaces and the kinds that a dry run would have created.
    imagined: HashSet<String>,
}

fn is_uninstalling(record: &Value) -> bool {
    Record::decode(record.clone()).is_ok_and(|record| record.status() == "uninstalling")
}

impl<'a> Recreation<'a> {
    pub fn new(session: &'a Session, backup: &'a StoredBackup, dry_run: bool) -> Self {
        Self { session, backup, dry_run, uids: HashMap::new(), imagined: HashSet::new() }
    }

    pub async fn run(mut self) -> Result<Vec<Restored>> {
        let (mut pending, mut results) = order::saved(self.backup);
        let (mut operators, mut unowned) = (Vec::new(), Vec::new());
        self.find_surviving_owners(&pending).await?;
        while !pending.is_empty() {
            let wave = order::next_wave(&mut pending);
            let mut created = Vec::new();
            for (saved, (result, uid)) in wave.iter().zip(concurrently(wave.iter().map(|it| self.create(it))).await) {
                self.uids.extend(uid.map(|uid| (saved.meta.uid.clone(), uid)));
                created.extend(result.is_new().then_some(saved));
                results.push(result);
            }
            self.settle(&created).await?;
            operators.extend(created.iter().filter(|it| it.turn == Turn::Operator).map(|it| it.meta.id.clone()));
            let data = created.iter().filter(|it| it.turn == Turn::Data && !it.meta.owners.is_empty() && !self.dry_run);
            unowned.extend(data.map(|it| (it.object, it.meta.clone())));
            let awaited: HashSet<_> = pending.iter().map(|saved| &saved.meta.uid).collect();
            let ready = unowned.extract_if(.., |(_, meta)| !meta.owners.iter().any(|it| awaited.contains(&it.uid)));
            concurrently(ready.map(|(object, meta)| self.give_owners_back(object, meta))).await;
        }
        if !self.dry_run
            && let Err(error) = wait::until_ready(self.session, &operators).await
        {
            self.session.warn(format!("the release is back, but {error:#}"));
        }
        Ok(results)
    }

    async fn give_owners_back(&self, saved: &Value, meta: Meta) {
        let metadata = json!({"uid": self.uids.get(&meta.uid), "ownerReferences": fresh::owners(saved, &self.uids)});
        // As its first writer, so that the evidence on it stays as it was.
        let manager = meta.managers.first().map_or("dunnage", |manager| &manager.name);
        let options =
            format!("?fieldManager={}", String::from_iter(form_urlencoded::byte_serialize(manager.as_bytes())));
        if let Err(error) = self.session.cluster.patch_at(&meta.id, &options, &json!({"metadata": metadata})).await {
            self.session.warn(format!("the {} is back, but without its owners: {error}", meta.id));
        }
    }

    /// Owners that are not in the backup, and still exist.
    async fn find_surviving_owners(&mut self, pending: &[Saved<'_>]) -> Result<()> {
        let saved: HashSet<_> = pending.iter().map(|saved| &saved.meta.uid).collect();
        let mut outside = HashMap::new();
        for Saved { meta, .. } in pending {
            for Owner { api_version, kind, name, uid } in meta.owners.iter().filter(|it| !saved.contains(&it.uid)) {
                outside.insert(uid, ObjectId::new(api_version, kind, meta.id.namespace(), name));
            }
        }
        let cluster = &self.session.cluster;
        for (uid, reply) in outside.keys().zip(concurrently(outside.values().map(|id| cluster.get(id))).await) {
            match reply {
                Ok(Some(live)) if live.uid() == *uid => drop(self.uids.insert((*uid).clone(), (*uid).clone())),
                // Without the reference, the object only lasts longer.
                Ok(_) | Err(_) => {}
            }
        }
        Ok(())
    }

    /// Gives its UID too, if it exists now.
    async fn create(&self, saved: &Saved<'_>) -> (Restored, Option<String>) {
        let (cluster, id) = (&self.session.cluster, saved.meta.id.clone());
        if fresh::had_ended(saved.object) {
            return (Restored::skipped(id, "it had ended, and would run again"), None);
        }
        if needs(&id).any(|need| self.imagined.contains(&need)) {
            return (Restored::new(id, ""), None);
        }
        if saved.turn == Turn::Webhook && self.lacks_backend(saved.object).await {
            return (Restored::skipped(id, "its Service does not exist, so it would only reject requests"), None);
        }
        // Whoever may not create a CRD, as a namespace's admin, may still use one that is there.
        let is_served = |kind: Kind| cluster.kind(&kind.group, &kind.name).is_some();
        if saved.turn == Turn::Crd && is_served(Kind::of_crd(saved.object)) {
            let live = cluster.get(&id).await;
            if !matches!(live, Ok(None)) {
                return (Restored::exists(id), live.ok().flatten().map(|live| live.uid().to_owned()));
            }
        }
        let reply = match self.create_anew(saved).await {
            Ok((created, note)) => return (Restored::new(id, note), Some(created.uid().to_owned())),
            // A quota or a taken port may refuse it before its name does.
            Err(refusal) => cluster.get(&id).await.ok().flatten().ok_or(refusal),
        };
        match reply {
            Ok(live) if Meta::of(&live).deleting => (Restored::failed(id, "it is still being deleted".into()), None),
            Ok(live) => (Restored::exists(id), Some(live.uid().to_owned())),
            Err(error) => (Restored::failed(id, error.message), None),
        }
    }

    async fn lacks_backend(&self, object: &Value) -> bool {
        let clients = Configuration(object).webhooks().into_iter().map(|webhook| &webhook["clientConfig"]);
        let services = clients.chain([&object["spec"]]).map(ClientConfig).filter_map(ObjectId::of_backend);
        // In a dry run, one from the backup is not there yet.
        let is_saved = |id: &ObjectId| self.all_saved().any(|saved| ObjectId::of(saved) == *id);
        let lookups = services.filter(|id| !is_saved(id)).map(async |id| self.session.cluster.get(&id).await);
        concurrently(lookups).await.iter().any(|reply| matches!(reply, Ok(None)))
    }

    fn all_saved(&self) -> impl Iterator<Item = &Value> {
        self.backup.installed.iter().chain(&self.backup.items)
    }

    async fn create_anew(&self, saved: &Saved<'_>) -> Reply<(Value, &'static str)> {
        let (cluster, id) = (&self.session.cluster, &saved.meta.id);
        let mut object = fresh::object(saved.object, &self.uids);
        let note = match id.kind.as_str() {
            kinds::CLAIM => self.give_volume_back(saved, &mut object).await?,
            "Subscription" if object["spec"]["installPlanApproval"] == "Manual" => "approve its InstallPlan",
            _ if saved.meta.record_of().is_some() && is_uninstalling(saved.object) => {
                "it was saved halfway through an uninstall: run `dunnage recover`"
            }
            _ => "",
        };
        let created = cluster.create(&object, self.dry_run).await?;
        if let Some(patch) = fresh::field_managers(saved.object, &created).filter(|_| !self.dry_run)
            && let Err(error) = absent_as_none(cluster.patch(id, &patch).await)
        {
            self.session.warn(format!("the {id} is back, but without its field managers: {error}"));
        }
        Ok((created, note))
    }

    /// A volume that was retained still names the old claim, and binds no other.
    async fn give_volume_back(&self, saved: &Saved<'_>, claim: &mut Value) -> Reply<&'static str> {
        let cluster = &self.session.cluster;
        let Some(name) = saved.object["spec"]["volumeName"].as_str() else { return Ok("") };
        if cluster.get(&saved.meta.id).await?.is_some() {
            return Ok("");
        }
        let id = ObjectId::new("v1", "PersistentVolume", None, name);
        let is_saved = self.all_saved().any(|it| ObjectId::of(it) == id);
        let volume = match cluster.get(&id).await {
            Err(error) if error.is_forbidden() => {
                return Ok("its volume, if that was retained, must be released to it");
            }
            reply => reply?,
        };
        match volume {
            _ if is_saved => Ok(""),
            Some(volume) if volume["spec"]["persistentVolumeReclaimPolicy"] == "Retain" => {
                let bound = &volume["spec"]["claimRef"];
                if !saved.meta.id.is_in(bound["namespace"].text()) || bound["name"] != saved.meta.id.name.as_str() {
                    return Ok("its volume is bound to another PersistentVolumeClaim by now, so it waits");
                }
                if !self.dry_run {
                    let patch = json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}});
                    cluster.patch(&id, &patch).await?;
                }
                Ok("with the volume that was retained")
            }
            _ => {
                claim["spec"].take_key("volumeName");
                Ok("empty: no backup holds a volume's contents")
            }
        }
    }

    /// Waits until what follows can rely on these.
    async fn settle(&mut self, created: &[&Saved<'_>]) -> Result<()> {
        if self.dry_run {
            self.imagined.extend(created.iter().filter_map(|saved| saved.provides()));
            return Ok(());
        }
        let cluster = &self.session.cluster;
        match created.first().map(|saved| saved.turn) {
            Some(Turn::Crd) => {
                wait::until_ready(self.session, &Vec::from_iter(created.iter().map(|it| it.meta.id.clone()))).await?;
                created.iter().for_each(|crd| cluster.learn(Kind::of_crd(crd.object)));
            }
            // Timestamps have whole seconds.
            Some(Turn::Record) => tokio::time::sleep(Duration::from_secs(1)).await,
            Some(Turn::Tracking) => {
                if let Err(error) = track::until_in_force(cluster, &self.backup.release()).await {
                    self.session.warn(format!("{error:#}"));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
