//! A snapshot, indexed for the questions that the scan's rules share.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::{
    Request,
    installers::Installers,
    remedy::Commands,
    wiring::{Runner, Wiring},
};
use crate::{
    object::{
        json::Labels,
        kinds,
        kinds::{Key, ObjectId},
        listing::{Hidden, Lookup},
        meta::Meta,
        rbac::Account,
    },
    ownership::snapshot::Snapshot,
};

/// Twice Helm's default timeout: what is younger may be an install or a deletion that is still going on.
const GRACE_MINUTES: i64 = 10;
const RUN_PODS: [(&str, &str); 6] = [
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("apps", "ReplicaSet"),
    ("batch", "CronJob"),
    ("", "Pod"),
];

pub struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    pub wiring: &'a Wiring,
    pub installers: Installers<'a>,
    pub commands: Commands<'a>,
    pub crds: Vec<&'a Meta>,
    /// Those that are not being deleted, whether or not they have a pod.
    pub workloads: Vec<&'a Runner>,
    began: Timestamp,
    by_key: HashMap<Key<'a>, &'a Meta>,
    by_resource: HashMap<&'a str, Vec<&'a Meta>>,
    by_owner: HashMap<&'a str, Vec<&'a Meta>>,
}

impl<'a> Facts<'a> {
    pub fn new(snapshot: &'a Snapshot, wiring: &'a Wiring, request: &Request<'a>) -> Self {
        let (mut by_resource, mut by_owner) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for object in snapshot.objects() {
            by_resource.entry(snapshot.resource_of(&object.id).unwrap_or_default()).or_default().push(object);
            object.owners.iter().for_each(|owner| by_owner.entry(owner.uid.as_str()).or_default().push(object));
        }
        let is_staying = |runner: &&Runner| snapshot.seen(&runner.uid).is_none_or(|object| !object.deleting);
        let mut workloads: Vec<_> = wiring.workloads.iter().filter(is_staying).collect();
        workloads.sort_by_key(|runner| &runner.workload.id);
        Self {
            snapshot,
            wiring,
            installers: Installers::new(snapshot),
            commands: Commands { cluster_flags: request.cluster_flags },
            crds: snapshot.objects().filter(|it| it.id.is("apiextensions.k8s.io", kinds::CRD)).collect(),
            workloads,
            began: request.began,
            by_key: snapshot.objects().map(|object| (object.id.key(), object)).collect(),
            by_resource,
            by_owner,
        }
    }

    pub fn named(&self, id: &ObjectId) -> Lookup<&'a Meta> {
        let by_key: &HashMap<Key<'_>, &'a Meta> = &self.by_key;
        match by_key.get(&id.key()) {
            Some(object) => Lookup::Found(object),
            None if self.snapshot.sees(id.group(), &id.kind, id.namespace()) => Lookup::Absent,
            None => Lookup::Unknown,
        }
    }

    pub fn is_missing(&self, account: &Account) -> bool {
        matches!(self.named(&ObjectId::core("ServiceAccount", &account.namespace, &account.name)), Lookup::Absent)
    }

    pub fn resources_of(&self, resource: &str) -> &[&'a Meta] {
        self.by_resource.get(resource).map_or(&[], Vec::as_slice)
    }

    /// The CRD that defines this group and kind.
    pub fn crd_of(&self, group: &str, kind: &str) -> Option<&'a Meta> {
        match self.named(&ObjectId::crd(self.snapshot.resource(group, kind)?)) {
            Lookup::Found(crd) => Some(crd),
            Lookup::Absent | Lookup::Unknown => None,
        }
    }

    /// All that garbage collection could take along with these.
    pub fn dependents(&self, owners: &[&'a Meta]) -> Vec<&'a Meta> {
        let mut seen: HashSet<_> = owners.iter().map(|owner| &owner.uid).collect();
        let (mut found, mut open) = (Vec::new(), owners.to_vec());
        while let Some(owner) = open.pop() {
            let owned = self.by_owner.get(owner.uid.as_str()).into_iter().flatten().copied();
            let new: Vec<_> = owned.filter(|object| seen.insert(&object.uid)).collect();
            found.extend(&new);
            open.extend(new);
        }
        found
    }

    /// Continues a sentence on what a deletion destroys.
    pub fn describe_owned(&self, dependents: &[&Meta]) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        dependents.iter().for_each(|object| *counts.entry(&object.id.kind).or_default() += 1);
        let mut parts: Vec<_> = counts.iter().map(|(kind, number)| format!("{number} {kind}")).collect();
        if dependents.iter().any(|object| kinds::holds_data(&object.id) || object.id.kind == kinds::CRD) {
            parts.push("the data in those".into());
        }
        if parts.is_empty() { String::new() } else { format!(", with all that is owned: {}", parts.join(", ")) }
    }

    /// Garbage collection cannot reach into an API that does not answer either.
    pub fn may_hide_dependents(&self) -> bool {
        self.snapshot.blind_spots().iter().any(|spot| !matches!(spot.hidden, Hidden::GroupVersion(_)))
    }

    pub fn is_long_ago(&self, time: Timestamp) -> bool {
        self.began.duration_since(time) >= SignedDuration::from_mins(GRACE_MINUTES)
    }

    pub fn sees_workloads(&self, namespace: Option<&str>) -> bool {
        RUN_PODS.iter().all(|(group, kind)| self.snapshot.sees(group, kind, namespace))
    }

    pub fn may_run_as(&self, account: &Account) -> bool {
        !self.sees_workloads(Some(&account.namespace))
            || self.workloads.iter().any(|runner| runner.workload.account == *account)
    }

    /// Whether the Service selects no pod, and no workload that would make one. Without a selector, someone else
    /// keeps its endpoints.
    pub fn selects_nothing(&self, service: &Meta) -> bool {
        let selector = self.wiring.selectors.get(&service.uid).filter(|selector| !selector.is_empty());
        let (Some(selector), Some(namespace)) = (selector, service.id.namespace()) else { return false };
        let fits = |labels: &Labels| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
        // A ReplicaSet has its pods' labels, and stands for a workload of a kind that we do not know.
        let mut pods = self.resources_of("pods").iter().chain(self.resources_of("replicasets.apps"));
        self.sees_workloads(Some(namespace))
            && !self.workloads.iter().any(|runner| runner.workload.id.is_in(namespace) && fits(&runner.pod_labels))
            && !pods.any(|pod| pod.id.is_in(namespace) && !pod.deleting && pod.matches(selector))
    }
}

/// The API group in a CRD's name.
pub fn group_of(crd: &Meta) -> &str {
    crd.id.name.split_once('.').map_or("", |(_, group)| group)
}

/// Whether `name` is that domain, or lies under it.
pub fn is_under(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
