//! The controllers of a cluster.

use serde_json::Value;

use super::{argocd, controller::Controller, flux};
use crate::{
    cluster::Cluster,
    object::{
        gitops,
        gitops::{ControllerKind, KINDS},
        json::Json,
        kinds::{ObjectId, group_of},
        listing::Lookup,
    },
};

fn read(object: &Value, cluster: &Cluster) -> Controller {
    match object.kind() {
        "Application" => argocd::read(object, &cluster.server),
        "HelmRelease" => flux::read_helm_release(object),
        _ => flux::read_kustomization(object),
    }
}

/// Those of a cluster, as far as the caller may see them.
#[derive(Default)]
pub struct Controllers {
    pub seen: Vec<Controller>,
    /// The kinds that could not be listed in every namespace.
    pub hidden: Vec<ControllerKind>,
}

impl Controllers {
    /// Whoever may not list them all may still list those in `namespace`.
    pub async fn read(cluster: &Cluster, namespace: Option<&str>) -> Self {
        let mut all = Self::default();
        for kind @ (api_version, name) in KINDS {
            let group = group_of(api_version);
            let list = |place| cluster.list_as(group, name, place, None, |object| read(&object, cluster));
            let mut reply = list(None).await;
            if reply.is_err() {
                all.hidden.push(kind);
                reply = list(namespace).await;
            }
            all.seen.extend(reply.unwrap_or_default());
        }
        all
    }

    /// The one that a mark names.
    pub fn named(&self, id: &ObjectId) -> Lookup<&Controller> {
        match self.seen.iter().filter(|it| gitops::is_same(&it.meta.id, id)).min_by_key(|it| it.elsewhere.is_some()) {
            Some(controller) => Lookup::Found(controller),
            None if self.hidden.iter().any(|kind| gitops::is_of_kind(id, *kind)) => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }
}
