//! One look at the cluster: every object's metadata, and the content of the few kinds that can point at a release.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Footprint, Plan, authorship,
    footprint::{last_step, repository},
    policy::reports_on,
};
use crate::{
    cluster::{BlindSpot, Cluster, Kind, Meta, Owner, Snapshot, concurrently},
    lifecycle::{ReleaseId, helm::Record, marker::Marker},
    object::{
        json::Json,
        kinds,
        kinds::{ObjectId, RBAC, key},
        olm, rbac,
        rbac::Grant,
    },
};

const BUILT_IN: &str = "kubernetes.io/bootstrapping";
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
    (olm::GROUP, olm::CSV, olm::ORIGINALS),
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

/// A workload outside the release that may be the same operator.
pub struct Twin {
    pub id: ObjectId,
    pub grants: Vec<Grant>,
    pub has_marker: bool,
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
        self.read_bare_pods(&mut world).await;
        self.read_roles(&mut world, footprint).await;
        world.twins = twins(&world, footprint);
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

    /// An operator that runs bare pods has no workload to say which Secrets go with a volume.
    async fn read_bare_pods(&self, world: &mut World) {
        let objects = &world.snapshot.objects;
        let with_claims: BTreeSet<_> =
            objects.iter().filter(|object| object.id.kind == kinds::CLAIM).map(|claim| &claim.id.namespace).collect();
        let is_ours =
            |owner: &Owner| world.crds.contains_key(world.resource(kinds::group_of(&owner.api_version), &owner.kind));
        let pods = objects.iter().filter(|pod| {
            pod.id.is("", "Pod") && with_claims.contains(&pod.id.namespace) && pod.owners.iter().any(is_ours)
        });
        for reply in concurrently(pods.map(|pod| self.cluster.get(&pod.id))).await {
            match reply {
                Ok(pod) => world.details.extend(pod.map(|pod| (Meta::of(&pod).uid, slim(pod)))),
                Err(error) => world.snapshot.blind_spots.push(BlindSpot { what: "pods".into(), cause: error.message }),
            }
        }
    }

    /// The roles that name a group of the release's CRDs, and those of the ServiceAccounts that run its images.
    async fn read_roles(&self, world: &mut World, footprint: &Footprint) {
        let groups: Vec<_> = footprint.crds.iter().filter_map(|crd| Some(crd.name.split_once('.')?.1)).collect();
        // Kubernetes's own `admin` and `edit` gather rules for people, and show no controller.
        let names_group = |role: &Value| {
            let mut named = role["rules"].list().iter().flat_map(|rule| rule["apiGroups"].texts());
            named.any(|group| groups.contains(&group)) && role["metadata"]["labels"][BUILT_IN].is_null()
        };
        for kind in ["ClusterRole", "Role"] {
            if groups.is_empty() || !world.sees(RBAC, kind) {
                continue;
            }
            match self.cluster.list_as(RBAC, kind, "", "", |role| Some(slim(role)).filter(names_group)).await {
                Ok(roles) => world.roles.extend(roles.into_iter().flatten()),
                Err(error) => {
                    let what = world.resource(RBAC, kind).into();
                    world.snapshot.blind_spots.push(BlindSpot { what, cause: error.message });
                }
            }
        }
        let mut accounts = footprint.accounts.clone();
        accounts.extend(world.details.values().filter(|workload| runs_image_of(footprint, workload)).map(account_of));
        let binds = |binding: &&Value| {
            let mut subjects =
                binding["subjects"].list().iter().filter_map(|subject| rbac::account_of(subject, binding));
            subjects.any(|(namespace, name)| accounts.contains(&(namespace.to_owned(), name.to_owned())))
        };
        let role = |binding: &Value| {
            let kind = binding["roleRef"].kind();
            let namespace = if kind == "Role" { binding["metadata"]["namespace"].text() } else { "" };
            ObjectId::new(kinds::RBAC_API, kind, namespace, binding["roleRef"]["name"].text())
        };
        let mut unread: BTreeSet<_> = world.details.values().filter(binds).map(role).collect();
        unread.retain(|id| !world.roles.iter().any(|role| ObjectId::of(role) == *id));
        for (id, reply) in unread.iter().zip(concurrently(unread.iter().map(|role| self.cluster.get(role))).await) {
            match reply {
                Ok(role) => world.roles.extend(role),
                Err(error) if world.sees(RBAC, &id.kind) => {
                    let what = world.resource_of(id).into();
                    world.snapshot.blind_spots.push(BlindSpot { what, cause: error.message });
                }
                Err(_) => {}
            }
        }
    }
}

fn account_of(workload: &Value) -> (String, String) {
    let account = kinds::service_account_of(&workload["spec"]["template"]["spec"]);
    (workload["metadata"]["namespace"].text().to_owned(), account.to_owned())
}

/// A mirror puts a project before an image's path, or keeps only its last step.
fn runs_image_of(footprint: &Footprint, workload: &Value) -> bool {
    let is_same = |ours: &str, theirs: &str| {
        let is_mirrored = |long: &str, short: &str| short.contains('/') && long.ends_with(&format!("/{short}"));
        let name = last_step(ours);
        ours == theirs
            || is_mirrored(ours, theirs)
            || is_mirrored(theirs, ours)
            || (name == last_step(theirs) && !authorship::is_generic(&name))
    };
    let containers = workload["spec"]["template"]["spec"]["containers"].list();
    let mut images = containers.iter().map(|container| repository(container["image"].text()));
    images.any(|theirs| footprint.images.iter().any(|ours| is_same(ours, &theirs)))
}

/// Workloads outside the release that run one of its images, or are controllers of a kind that it reconciles.
fn twins(world: &World, footprint: &Footprint) -> Vec<Twin> {
    let (rbac, mut twins) = (world.rbac(), Vec::new());
    let reconciled: Vec<_> = footprint.crds.iter().filter(|crd| reports_on(&footprint.grants, &crd.name)).collect();
    for workload in world.details.values().filter(|object| kinds::WORKLOADS.contains(&object.kind())) {
        let (meta, account) = (Meta::of(workload), account_of(workload));
        // An operator may run its own image as an operand.
        let owners = workload["metadata"]["ownerReferences"].list();
        let is_operand = owners.iter().any(|owner| world.crds.values().any(|crd| kinds::defines(crd, owner)));
        let is_ours = footprint.shipped.iter().any(|shipped| shipped.id.key() == meta.id.key())
            || (footprint.accounts.contains(&account) && account.1 != "default");
        if is_operand || is_ours {
            continue;
        }
        let grants = rbac::grants(&rbac, (&account.0, &account.1));
        let is_same = runs_image_of(footprint, workload) || reconciled.iter().any(|crd| reports_on(&grants, &crd.name));
        if is_same && !grants.is_empty() {
            let is_its_marker =
                |marker: &Marker| meta.release() == Some((&marker.release.namespace, &marker.release.name));
            twins.push(Twin { has_marker: world.markers.iter().any(is_its_marker), id: meta.id, grants });
        }
    }
    twins
}
