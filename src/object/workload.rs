//! What a removal needs to know of an object that runs pods.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{image::Image, json::Json, kinds, kinds::ObjectId, rbac::Account};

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
}

pub fn last_step(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn repository(container: &Value) -> &str {
    Image::parse(container["image"].text()).repository
}

/// The names of a container's image and command.
pub fn programs(container: &Value) -> impl Iterator<Item = &str> {
    [repository(container)].into_iter().chain(container["command"][0].as_str()).map(last_step)
}

/// A container's command, its arguments and the values of its variables.
pub fn texts(container: &Value) -> impl Iterator<Item = &str> {
    let variables = container["env"].list().iter().filter_map(|entry| entry["value"].as_str());
    container["command"].texts().chain(container["args"].texts()).chain(variables)
}

pub fn pod_spec(object: &Value) -> Option<&Value> {
    Some(&kinds::pod_template(object)?["spec"])
}

/// The Secrets that a pod's containers read.
pub fn secrets_of(pod: &Value) -> impl Iterator<Item = &str> {
    let mut secrets = Vec::new();
    for container in kinds::containers(pod) {
        secrets.extend(container["env"].list().iter().map(|entry| &entry["valueFrom"]["secretKeyRef"]["name"]));
        secrets.extend(container["envFrom"].list().iter().map(|entry| &entry["secretRef"]["name"]));
    }
    for volume in pod["volumes"].list() {
        secrets.push(&volume["secret"]["secretName"]);
        secrets.extend(volume["projected"]["sources"].list().iter().map(|source| &source["secret"]["name"]));
    }
    secrets.into_iter().filter_map(Value::as_str)
}

pub fn mounts_claim(pod: &Value) -> bool {
    pod["volumes"].list().iter().any(|volume| !volume["persistentVolumeClaim"].is_null())
}

pub fn has_claim_templates(workload: &Value) -> bool {
    !workload["spec"]["volumeClaimTemplates"].is_blank()
}

impl Workload {
    pub fn of(object: &Value) -> Option<Self> {
        let (id, pod) = (ObjectId::of(object), pod_spec(object)?);
        let containers = pod["containers"].list();
        Some(Self {
            account: Account::new(id.namespace()?, kinds::service_account_of(pod)),
            images: containers.iter().map(|container| repository(container).to_owned()).collect(),
            programs: containers.iter().flat_map(programs).map(str::to_owned).collect(),
            has_ready_pod: ["readyReplicas", "numberReady"]
                .iter()
                .any(|field| object["status"][field].as_u64() > Some(0)),
            mounts: Mounts::of(object),
            id,
        })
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
        let pod = pod_spec(object)?;
        let volumes = pod["volumes"].list();
        let claims = volumes.iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
        let templates = object["spec"]["volumeClaimTemplates"].list();
        let ObjectId { namespace, name, .. } = ObjectId::of(object);
        let mounts = Self {
            namespace: namespace?,
            name,
            claim_templates: templates.iter().map(|claim| claim.name().to_owned()).collect(),
            claims: claims.map(str::to_owned).collect(),
            secrets: secrets_of(pod).map(str::to_owned).collect(),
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
        self.made(claim) || (self.is_beside(claim) && self.claims.contains(&claim.name))
    }

    fn is_beside(&self, claim: &ObjectId) -> bool {
        claim.is("", kinds::CLAIM) && claim.is_in(&self.namespace)
    }
}
