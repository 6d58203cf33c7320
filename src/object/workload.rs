//! What a removal needs to know of an object that runs pods.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    image::Image,
    json::Json,
    kinds,
    kinds::ObjectId,
    pod,
    pod::{Container, Pod, Variable},
    rbac::Account,
    status::Status,
};

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: ObjectId,
    pub account: Account,
    /// Without registry, tag or digest.
    pub images: Vec<String>,
    /// The names of its containers' images and commands.
    pub programs: Vec<String>,
    pub has_ready_pod: bool,
    pub mounts: Option<Mounts>,
    priority_class: Option<String>,
    /// Whatever its pods may refer to by name.
    names: BTreeSet<String>,
}

pub fn last_step(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn repository(container: Container<'_>) -> &str {
    Image::parse(container.image().unwrap_or_default()).repository
}

/// The names of a container's image and command.
pub fn programs(container: Container<'_>) -> impl Iterator<Item = &str> {
    [repository(container)].into_iter().chain(container.command().first().copied()).map(last_step)
}

/// A container's command, its arguments and the values of its variables.
pub fn texts(container: Container<'_>) -> impl Iterator<Item = &str> {
    let variables = container.env().into_iter().filter_map(Variable::value);
    container.command().into_iter().chain(container.args()).chain(variables)
}

impl Workload {
    pub fn of(object: &Value) -> Option<Self> {
        let (id, pod, status) = (ObjectId::of(object), Pod::of(object)?, Status::of(object));
        Some(Self {
            account: Account::new(id.namespace()?, pod.service_account()),
            images: pod.containers().into_iter().map(repository).map(str::to_owned).collect(),
            programs: pod.containers().into_iter().flat_map(programs).map(str::to_owned).collect(),
            has_ready_pod: status.ready_replicas() > 0 || status.number_ready() > 0,
            mounts: Mounts::of(object),
            priority_class: pod.priority_class().map(str::to_owned),
            names: pod::names_in(pod.0),
            id,
        })
    }

    /// Whether its pods may not start without that object.
    pub fn may_need(&self, other: &ObjectId) -> bool {
        match (other.group(), other.kind.as_str()) {
            ("scheduling.k8s.io", "PriorityClass") => self.priority_class.as_deref() == Some(&other.name),
            _ if other.namespace != self.id.namespace => false,
            ("", "ServiceAccount") => self.account.name == other.name,
            ("", "Secret" | "ConfigMap" | kinds::CLAIM) => self.names.contains(other.name.as_str()),
            _ => false,
        }
    }
}

/// Which PersistentVolumeClaims a workload mounts, and which Secrets it reads beside them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mounts {
    pub namespace: String,
    /// The workload's.
    pub name: String,
    /// A StatefulSet's.
    pub claim_templates: Vec<String>,
    pub claims: BTreeSet<String>,
    pub secrets: BTreeSet<String>,
}

impl Mounts {
    /// `None` unless it runs pods that have a PersistentVolumeClaim.
    fn of(object: &Value) -> Option<Self> {
        let (pod, templates) = (Pod::of(object)?, pod::Workload(object).volume_claim_templates());
        let ObjectId { namespace, name, .. } = ObjectId::of(object);
        let mounts = Self {
            namespace: namespace?.into(),
            name: name.into(),
            claim_templates: templates.iter().map(|claim| claim.0.name().to_owned()).collect(),
            claims: pod.claims().map(str::to_owned).collect(),
            secrets: pod.secrets().map(str::to_owned).collect(),
        };
        (!mounts.claims.is_empty() || !templates.is_empty()).then_some(mounts)
    }

    /// Kubernetes names a StatefulSet's claim `TEMPLATE-SET-ORDINAL`.
    pub fn made(&self, claim: &ObjectId) -> bool {
        let ordinal =
            |template: &String| claim.name.strip_prefix(&format!("{template}-{}-", self.name))?.parse::<u32>().ok();
        self.is_beside(claim) && self.claim_templates.iter().any(|template| ordinal(template).is_some())
    }

    pub fn includes(&self, claim: &ObjectId) -> bool {
        self.made(claim) || (self.is_beside(claim) && self.claims.contains(claim.name.as_str()))
    }

    fn is_beside(&self, claim: &ObjectId) -> bool {
        claim.is("", kinds::CLAIM) && claim.is_in(&self.namespace)
    }
}
