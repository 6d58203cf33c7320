//! Every object of a cluster at one moment, and what could not be seen.

use std::sync::Arc;

use super::{api_kind::Kind, kinds, meta::Meta};

/// The answer to a look-up. A list that failed says nothing of what is in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup<T> {
    Found(T),
    Absent,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlindSpot {
    pub hidden: Hidden,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// Such as `deployments.apps`.
    Resource(String),
    /// The same, where the caller may not list it.
    Forbidden(String),
    /// The same, but it was listed in the namespaces of the listing's scope.
    OutsideScope(String),
    /// Such as `metrics.k8s.io/v1beta1`.
    GroupVersion(String),
}

#[derive(Default)]
pub struct Listing {
    /// Shared with the watches that keep them current.
    pub objects: Vec<Arc<Meta>>,
    pub kinds: Vec<Kind>,
    pub blind_spots: Vec<BlindSpot>,
    /// The namespaces that were listed, if the caller may not list the whole cluster.
    pub scope: Option<Vec<String>>,
}

impl Hidden {
    pub fn name(&self) -> &str {
        let (Self::Resource(name) | Self::Forbidden(name) | Self::OutsideScope(name) | Self::GroupVersion(name)) = self;
        name
    }
}

impl Listing {
    /// Whether every object of the resource in this namespace was seen, or with `None` every one in the cluster.
    pub fn covers(&self, resource: &str, namespace: Option<&str>) -> bool {
        let group = resource.split_once('.').map_or("", |(_, group)| group);
        let is_in_scope = self.scope.iter().flatten().any(|listed| Some(listed.as_str()) == namespace);
        self.blind_spots.iter().all(|spot| match &spot.hidden {
            Hidden::Resource(hidden) | Hidden::Forbidden(hidden) => hidden != resource,
            Hidden::OutsideScope(hidden) => hidden != resource || is_in_scope,
            Hidden::GroupVersion(hidden) => kinds::group_of(hidden) != group,
        })
    }
}
