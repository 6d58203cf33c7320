//! One look at the cluster: every object's metadata, and the content of the few kinds that can point at a release.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Plan, footprint::repository};
use crate::{
    cluster::{BlindSpot, Cluster, Kind, Meta, Snapshot, concurrently},
    data::{
        json::Json,
        kinds::{self, ObjectId, key},
        rbac::{self, Grant},
    },
    lifecycle::{ReleaseId, helm::Record, marker::Marker},
    olm,
};

const RBAC: &str = "rbac.authorization.k8s.io";
/// Group, kind and label selector of what is read whole.
const DETAILED: [(&str, &str, &str); 12] = [
    ("admissionregistration.k8s.io", kinds::WEBHOOK_CONFIGURATIONS[0], ""),
    ("admissionregistration.k8s.io", kinds::WEBHOOK_CONFIGURATIONS[1], ""),
    ("apiregistration.k8s.io", "APIService", "!kube-aggregator.kubernetes.io/automanaged"),
    ("coordination.k8s.io", "Lease", ""),
    (RBAC, "RoleBinding", ""),
    (RBAC, "ClusterRoleBinding", ""),
    ("apps", "Deployment", ""),
    ("apps", "StatefulSet", ""),
    ("apps", "DaemonSet", ""),
    ("", "ConfigMap", key::MARKER),
    (olm::GROUP, "Subscription", ""),
    (olm::GROUP, olm::CSV, olm::reading::ORIGINALS),
];

#[derive(Default)]
pub struct World {
    pub snapshot: Snapshot,
    by_uid: HashMap<String, usize>,
    /// By group and kind.
    resources: HashMap<String, HashMap<String, String>>,
    /// By UID.
    pub details: BTreeMap<String, Value>,
    pub roles: Vec<Value>,
    /// The footprint's CRDs that exist, without their schemas.
    pub crds: BTreeMap<String, Value>,
    /// Of other releases.
    pub markers: Vec<Marker>,
    /// The CRDs and hooks that other Helm releases ship.
    pub shipped_by_others: Vec<(ReleaseId, ObjectId)>,
    pub twins: Vec<Twin>,
}

/// A workload outside the release that runs one of its images.
pub struct Twin {
    pub id: ObjectId,
    pub grants: Vec<Grant>,
}

/// Takes looks, and remembers what does not change between them.
pub struct Surveyor<'a> {
    cluster: &'a Cluster,
    /// By the UID of the record.
    shipped: HashMap<String, Vec<ObjectId>>,
    /// By UID.
    crds: HashMap<String, Value>,
}

fn slim(mut object: Value) -> Value {
    object["metadata"].take_key("managedFields");
    if object.kind() == olm::CSV {
        object["spec"] = json!({"customresourcedefinitions": object["spec"]["customresourcedefinitions"]});
    } else if let Some(pod) = object.pointer_mut("/spec/template/spec") {
        for container in pod.list_mut("containers") {
            *container = json!({
                "image": container["image"],
                "envFrom": container["envFrom"],
                "env": container["env"].list().iter().filter(|entry| entry["value"].is_null()).collect::<Vec<_>>(),
            });
        }
    }
    object
}

impl World {
    pub fn index(&mut self) {
        self.by_uid =
            self.snapshot.objects.iter().enumerate().map(|(index, object)| (object.uid.clone(), index)).collect();
        self.resources.clear();
        for kind in &self.snapshot.kinds {
            self.resources.entry(kind.group.clone()).or_default().insert(kind.name.clone(), kind.resource());
        }
    }

    pub fn object(&self, uid: &str) -> Option<&Meta> {
        self.by_uid.get(uid).map(|index| &self.snapshot.objects[*index])
    }

    /// Such as `deployments.apps`; empty for a kind that is not served.
    pub fn resource(&self, group: &str, kind: &str) -> &str {
        self.resources.get(group).and_then(|kinds| kinds.get(kind)).map_or("", String::as_str)
    }

    pub fn resource_of(&self, id: &ObjectId) -> &str {
        self.resource(id.group(), &id.kind)
    }

    /// Whether the absence of such an object from the snapshot shows that it does not exist.
    pub fn sees(&self, group: &str, kind: &str) -> bool {
        let is_stale = self
            .snapshot
            .blind_spots
            .iter()
            .any(|spot| spot.what.split_once('/').is_some_and(|(stale, _)| stale == group));
        self.snapshot.covers(self.resource(group, kind)) && !is_stale
    }

    pub fn detail(&self, object: &Meta) -> &Value {
        self.details.get(&object.uid).unwrap_or(&Value::Null)
    }

    pub fn rbac(&self) -> Vec<&Value> {
        self.details.values().filter(|object| rbac::is_binding(object)).chain(&self.roles).collect()
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, shipped: HashMap::new(), crds: HashMap::new() }
    }

    pub async fn look(&mut self, plan: &Plan) -> Result<World> {
        let namespaces = plan.footprint.namespaces();
        let mut world = World { snapshot: self.cluster.snapshot(&namespaces).await?, ..World::default() };
        world.index();
        self.ask_by_name(&mut world, plan).await;
        self.read_details(&mut world, &namespaces).await;
        self.read_crds(&mut world, plan).await;
        self.read_other_records(&mut world, plan).await;
        let footprint = &plan.footprint;
        let markers = world.details.values().filter_map(|object| match object.kind() {
            "ConfigMap" => Some(Marker::of(object))
                .filter(|marker| !footprint.is_release((&marker.release.namespace, &marker.release.name))),
            olm::CSV => Some(Marker::of_csv(object))
                .filter(|_| !footprint.shipped.iter().any(|shipped| shipped.id.key() == ObjectId::of(object).key())),
            _ => None,
        });
        world.markers = markers.collect();
        self.read_twins_and_roles(&mut world, plan).await;
        Ok(world)
    }

    /// One may be allowed to get what one may not list.
    async fn ask_by_name(&self, world: &mut World, plan: &Plan) {
        let named =
            plan.footprint.shipped.iter().map(|shipped| &shipped.id).chain(plan.entries.iter().map(|entry| &entry.id));
        let is_listed = |id: &ObjectId| {
            world.sees(id.group(), &id.kind)
                || world.snapshot.objects.iter().any(|object| object.id.name == id.name && object.id.key() == id.key())
        };
        let unseen: BTreeSet<_> = named.filter(|id| !is_listed(id)).collect();
        for (id, reply) in unseen.iter().zip(concurrently(unseen.iter().map(|id| self.cluster.get(id))).await) {
            match reply {
                Ok(Some(object))
                    if !world.snapshot.objects.iter().any(|known| known.uid == object["metadata"]["uid"]) =>
                {
                    world.snapshot.objects.push(Meta::of(&object))
                }
                Ok(_) => {}
                Err(_) => world.snapshot.unreadable.push((*id).clone()),
            }
        }
        world.index();
    }

    async fn read_details(&self, world: &mut World, namespaces: &[String]) {
        let mut requests = Vec::new();
        let is_absent = |group, kind| {
            world.sees(group, kind) && !world.snapshot.objects.iter().any(|object| object.id.is(group, kind))
        };
        for (group, kind, selector) in DETAILED.into_iter().filter(|(group, kind, _)| !is_absent(group, kind)) {
            let places = if world.sees(group, kind) { &[String::new()][..] } else { namespaces };
            requests.extend(places.iter().map(|namespace| (group, kind, namespace.clone(), selector)));
        }
        let replies =
            concurrently(requests.iter().map(|(group, kind, namespace, selector)| {
                self.cluster.list_as(group, kind, namespace, selector, slim)
            }))
            .await;
        for ((group, kind, ..), reply) in requests.iter().zip(replies) {
            match reply {
                Ok(objects) => world
                    .details
                    .extend(objects.into_iter().map(|object| (object["metadata"]["uid"].text().to_owned(), object))),
                Err(error) if world.sees(group, kind) => world
                    .snapshot
                    .blind_spots
                    .push(BlindSpot { what: world.resource(group, kind).into(), cause: error.message }),
                Err(_) => {}
            }
        }
    }

    async fn read_crds(&mut self, world: &mut World, plan: &Plan) {
        let is_used =
            |crd: &&Meta| crd.id.kind == kinds::CRD && plan.footprint.crds.iter().any(|used| used.name == crd.id.name);
        let used: Vec<_> = world.snapshot.objects.iter().filter(is_used).collect();
        let unread = used.iter().filter(|crd| !self.crds.contains_key(&crd.uid));
        let read = async |crd: &&Meta| {
            let mut definition = slim(self.cluster.get(&crd.id).await.ok()??);
            definition["spec"].list_mut("versions").iter_mut().for_each(|version| drop(version.take_key("schema")));
            Some((crd.uid.clone(), definition))
        };
        let definitions = concurrently(unread.map(&read)).await;
        self.crds.extend(definitions.into_iter().flatten());
        world.crds =
            used.iter().filter_map(|crd| Some((crd.id.name.clone(), self.crds.get(&crd.uid)?.clone()))).collect();
        // So that requests go to the stored version, which needs no conversion webhook.
        world.crds.values().for_each(|crd| self.cluster.learn(Kind::of_crd(crd)));
    }

    async fn read_other_records(&mut self, world: &mut World, plan: &Plan) {
        let footprint = &plan.footprint;
        if footprint.crds.is_empty() && !footprint.shipped.iter().any(|shipped| shipped.source == super::Source::Hook) {
            return;
        }
        let mut others = Record::newest(&world.snapshot.objects);
        others.retain(|release, record| {
            !footprint.is_release((&release.namespace, &release.name))
                && !["uninstalled", "uninstalling"].contains(&record.label("status"))
        });
        let read = async |secret: &&Meta| {
            let Some(stored) = self.cluster.get(&secret.id).await? else { return Ok(Vec::new()) };
            let record = Record::decode(stored)?;
            let mut manifest = record.manifest(self.cluster)?;
            // A marker says more exactly whether a release of ours still uses a CRD.
            let has_marker = manifest.iter().any(Marker::is_one);
            manifest.extend(record.folder_crds());
            manifest.retain(|object| object.kind() == kinds::CRD && !has_marker);
            anyhow::Ok(
                manifest
                    .iter()
                    .chain(record.hooks(self.cluster)?.iter().map(|(_, hook)| hook))
                    .map(ObjectId::of)
                    .collect(),
            )
        };
        let unread: Vec<_> = others.values().filter(|secret| !self.shipped.contains_key(&secret.uid)).collect();
        let replies = concurrently(unread.iter().copied().map(&read)).await;
        for (secret, reply) in unread.into_iter().zip(replies) {
            match reply {
                Ok(shipped) => drop(self.shipped.insert(secret.uid.clone(), shipped)),
                Err(error) => {
                    world.snapshot.blind_spots.push(BlindSpot { what: "secrets".into(), cause: format!("{error:#}") })
                }
            }
        }
        let shipped = others.iter().flat_map(|(release, secret)| {
            self.shipped.get(&secret.uid).into_iter().flatten().map(|id| (release.clone(), id.clone()))
        });
        world.shipped_by_others = shipped.collect();
    }

    async fn read_twins_and_roles(&self, world: &mut World, plan: &Plan) {
        let footprint = &plan.footprint;
        let is_twin = |workload: &&Value| {
            let (id, pod) = (ObjectId::of(workload), &workload["spec"]["template"]["spec"]);
            let account = (id.namespace.clone(), kinds::service_account_of(pod).to_owned());
            // An operator may run its own image as an operand.
            let is_operand = workload["metadata"]["ownerReferences"]
                .list()
                .iter()
                .any(|owner| world.crds.values().any(|crd| kinds::defines(crd, owner)));
            let is_ours = footprint.shipped.iter().any(|shipped| shipped.id.key() == id.key())
                || (footprint.accounts.contains(&account) && account.1 != "default");
            !is_operand
                && !is_ours
                && pod["containers"]
                    .list()
                    .iter()
                    .any(|container| footprint.images.contains(&repository(container["image"].text())))
        };
        let twins = world.details.values().filter(is_twin);
        let twins: Vec<_> = twins
            .map(|twin| (ObjectId::of(twin), kinds::service_account_of(&twin["spec"]["template"]["spec"]).to_owned()))
            .collect();
        let ours = footprint.accounts.iter().map(|(namespace, name)| (namespace.as_str(), name.as_str()));
        let accounts: BTreeSet<_> =
            ours.chain(twins.iter().map(|(id, account)| (id.namespace.as_str(), account.as_str()))).collect();
        let binds = |binding: &&Value| {
            binding["subjects"]
                .list()
                .iter()
                .any(|subject| rbac::account_of(subject, binding).is_some_and(|account| accounts.contains(&account)))
        };
        let role = |binding: &Value| {
            ObjectId::new(
                kinds::RBAC_API,
                binding["roleRef"].kind(),
                binding["metadata"]["namespace"].text(),
                binding["roleRef"]["name"].text(),
            )
        };
        let roles: BTreeSet<_> = world.details.values().filter(binds).map(role).collect();
        world.roles = concurrently(roles.iter().map(|role| self.cluster.get(role)))
            .await
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        let twins = twins.iter().map(|(id, account)| Twin {
            id: id.clone(),
            grants: rbac::grants(&world.rbac(), (&id.namespace, account)),
        });
        world.twins = twins.filter(|twin| !twin.grants.is_empty()).collect();
    }
}
