//! The kinds that a cluster serves. Aggregated discovery is read directly, because it alone says which groups are
//! stale, and a hidden stale group would fake a clean sweep.

use std::sync::{MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use http::Method;
use serde_json::Value;

use super::{Cluster, request::escape};
use crate::object::{api_kind::Kind, json::Json, view::view};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

view! {
    GroupList<'a> {
        groups: Vec<Group<'a>> = "items";
    }

    Group<'a> {
        /// Empty for the core group, as everywhere in Kubernetes.
        name: &'a str = "metadata" / "name";
        versions: Vec<Version<'a>> = "versions";
    }

    Version<'a> {
        name: &'a str = "version";
        freshness: Option<&'a str> = "freshness";
        resources: Vec<Resource<'a>> = "resources";
    }

    Resource<'a> {
        plural: &'a str = "resource";
        /// `None` where only its subresources are served.
        kind: Option<&'a str> = "responseKind" / "kind";
        scope: &'a str = "scope";
        verbs: Vec<&'a str> = "verbs";
    }
}

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub kinds: Vec<Kind>,
    /// Group versions whose server does not answer.
    pub stale: Vec<String>,
    pub(super) unused_since: Option<std::time::Instant>,
}

/// The path of a collection in a namespace, or in all.
pub(super) fn collection_path(kind: &Kind, version: &str, namespace: Option<&str>) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let scope = namespace.filter(|_| kind.namespaced).map(|namespace| format!("/namespaces/{}", escape(namespace)));
    format!("/{root}/{}{}/{}", kind.api_version(version), scope.unwrap_or_default(), kind.plural)
}

impl Discovery {
    fn add_group(&mut self, group: Group) {
        let first = self.kinds.len();
        for version in group.versions() {
            let name = version.name();
            if version.freshness() == Some("Stale") {
                self.stale.push(format!("{}/{name}", group.name()));
                continue;
            }
            for resource in version.resources() {
                let (Some(kind), plural) = (resource.kind(), resource.plural()) else { continue };
                match self.kinds[first..].iter_mut().find(|known| known.plural == plural) {
                    Some(known) => known.versions.push(name.into()),
                    None => self.kinds.push(Kind {
                        group: group.name().into(),
                        name: kind.into(),
                        plural: plural.into(),
                        versions: vec![name.into()],
                        namespaced: resource.scope() == "Namespaced",
                        stored: ["list", "delete"].iter().all(|verb| resource.verbs().contains(verb)),
                    }),
                }
            }
        }
    }

    pub fn kind(&self, group: &str, name: &str) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.name == name && kind.group == group)
    }
}

impl Cluster {
    pub fn discovery(&self) -> MutexGuard<'_, Discovery> {
        self.discovery.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn kind(&self, group: &str, name: &str) -> Option<Kind> {
        self.discovery().kind(group, name).cloned()
    }

    /// Makes a CRD's kind known before discovery has caught up with it.
    pub fn learn(&self, kind: Kind) {
        let mut discovery = self.discovery();
        discovery.kinds.retain(|known| known.resource() != kind.resource());
        discovery.kinds.push(kind);
    }

    pub async fn rediscover(&self) -> Result<()> {
        let read = |path| self.typed::<Value>(Method::GET, path, AGGREGATED, None);
        let (core, others) = futures::try_join!(read("/api"), read("/apis")).map_err(|error| self.explain(&error))?;
        ensure!(
            others.kind() == "APIGroupDiscoveryList",
            "{} has no aggregated discovery: dunnage needs Kubernetes 1.27 or later",
            self.server
        );
        let mut discovery = Discovery::default();
        [&core, &others]
            .into_iter()
            .map(GroupList)
            .flat_map(GroupList::groups)
            .for_each(|group| discovery.add_group(group));
        *self.discovery() = discovery;
        Ok(())
    }
}
