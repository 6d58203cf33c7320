//! An Application, a HelmRelease or a Kustomization, in the terms that they share.

use crate::object::{gitops, kinds, kinds::ObjectId, meta::Meta, release::ReleaseId};

#[derive(Clone, Default)]
pub struct Controller {
    pub meta: Meta,
    pub release: ReleaseId,
    /// Where a HelmRelease keeps Helm's records.
    pub records_in: Option<String>,
    /// The cluster that it deploys to, unless it is this one.
    pub elsewhere: Option<String>,
    /// What it has applied. A HelmRelease leaves that to Helm's record.
    pub objects: Vec<ObjectId>,
    /// Those of them that have left its source, and that it would not put back.
    pub dropped: Vec<ObjectId>,
    /// What it made for its own use, and leaves behind if it is deleted while it is paused.
    pub helpers: Vec<ObjectId>,
    pub is_paused: bool,
    pub package: Option<String>,
    pub version: Option<String>,
    pub status: String,
}

impl Controller {
    pub fn drives_helm(&self) -> bool {
        gitops::is_of_kind(&self.meta.id, gitops::HELM_RELEASE)
    }

    /// Whether it would apply the object again.
    pub fn wants(&self, id: &ObjectId) -> bool {
        let has = |ids: &[ObjectId]| ids.iter().any(|listed| listed.key() == id.key());
        self.elsewhere.is_none() && has(&self.objects) && !has(&self.dropped)
    }
}

/// The namespace that it names, or else that of its first workload, or else its own.
pub(super) fn home<'a>(named: Option<&'a str>, objects: &'a [ObjectId], own: &'a Meta) -> &'a str {
    let workload = objects.iter().find(|id| kinds::WORKLOADS.contains(&id.kind.as_str()));
    named.or(workload.and_then(ObjectId::namespace)).or(own.id.namespace()).unwrap_or_default()
}

pub(super) fn id(group: &str, version: &str, kind: &str, namespace: &str, name: &str) -> ObjectId {
    let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
    ObjectId::new(&api_version, kind, Some(namespace).filter(|namespace| !namespace.is_empty()), name)
}
