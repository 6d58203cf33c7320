//! Which PersistentVolumeClaims a workload mounts, and which Secrets it reads beside them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::{json::Json, kinds, kinds::ObjectId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mounts {
    pub namespace: String,
    /// The workload's.
    pub name: String,
    /// A StatefulSet's.
    pub claim_templates: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub claims: BTreeSet<String>,
    pub secrets: BTreeSet<String>,
}

impl Mounts {
    /// `None` unless it runs pods that have a PersistentVolumeClaim.
    pub fn of(object: &Value) -> Option<Self> {
        let pod = &kinds::pod_template(object)?["spec"];
        let volumes = pod["volumes"].list();
        let mut secrets = Vec::new();
        for container in kinds::containers(pod) {
            secrets.extend(container["env"].list().iter().map(|entry| &entry["valueFrom"]["secretKeyRef"]["name"]));
            secrets.extend(container["envFrom"].list().iter().map(|entry| &entry["secretRef"]["name"]));
        }
        for volume in volumes {
            secrets.push(&volume["secret"]["secretName"]);
            secrets.extend(volume["projected"]["sources"].list().iter().map(|source| &source["secret"]["name"]));
        }
        let claims = volumes.iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
        let templates = object["spec"]["volumeClaimTemplates"].list();
        let ObjectId { namespace, name, .. } = ObjectId::of(object);
        let mounts = Self {
            namespace,
            name,
            claim_templates: templates.iter().map(|claim| claim.name().to_owned()).collect(),
            claims: claims.map(str::to_owned).collect(),
            secrets: secrets.into_iter().filter_map(Value::as_str).map(str::to_owned).collect(),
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
        claim.is("", kinds::CLAIM) && claim.namespace == self.namespace
    }
}
