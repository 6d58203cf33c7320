//! The kinds that a cluster serves. Aggregated discovery is read directly, because it alone says which groups are
//! stale, and a hidden stale group would fake a clean sweep.

use std::sync::{MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use http::Method;
use serde::Deserialize;

use super::{Cluster, request::escape};
use crate::object::api_kind::Kind;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// Typed, since as a `Value` the groups of a large cluster would take megabytes at each look.
#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupList {
    kind: String,
    items: Option<Vec<Group>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: GroupName,
    versions: Option<Vec<Version>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupName {
    /// Empty for the core group, as everywhere in Kubernetes.
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Option<Vec<Resource>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    resource: String,
    /// `None`, or without a kind, where only its subresources are served.
    response_kind: Option<ResponseKind>,
    scope: String,
    verbs: Option<Vec<Verb>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verb {
    List,
    Delete,
    #[serde(other)]
    Other,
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
        for Version { version, freshness, resources } in group.versions.into_iter().flatten() {
            if freshness == "Stale" {
                self.stale.push(format!("{}/{version}", group.metadata.name));
                continue;
            }
            for Resource { resource: plural, response_kind, scope, verbs } in resources.into_iter().flatten() {
                let Some(name) = response_kind.map(|it| it.kind).filter(|kind| !kind.is_empty()) else { continue };
                match self.kinds[first..].iter_mut().find(|known| known.plural == plural) {
                    Some(known) => known.versions.push(version.clone()),
                    None => self.kinds.push(Kind {
                        group: group.metadata.name.clone(),
                        name,
                        plural,
                        versions: vec![version.clone()],
                        namespaced: scope == "Namespaced",
                        stored: verbs.is_some_and(|verbs| verbs.contains(&Verb::List) && verbs.contains(&Verb::Delete)),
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
        let read = |path| self.typed::<GroupList>(Method::GET, path, AGGREGATED, None);
        let (core, others) = futures::try_join!(read("/api"), read("/apis")).map_err(|error| self.explain(&error))?;
        ensure!(
            others.kind == "APIGroupDiscoveryList",
            "{} has no aggregated discovery: dunnage needs Kubernetes 1.27 or later",
            self.server
        );
        let mut discovery = Discovery::default();
        [core, others].into_iter().filter_map(|list| list.items).flatten().for_each(|group| discovery.add_group(group));
        *self.discovery() = discovery;
        Ok(())
    }
}
