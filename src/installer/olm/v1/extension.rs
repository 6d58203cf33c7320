//! A ClusterExtension.

use serde_json::Value;

use crate::{
    cluster::readiness,
    object::{
        json::Json,
        kinds::ObjectId,
        release::{ReleaseId, Watched},
    },
};

pub const V1: &str = "olm.operatorframework.io";
pub const V1_API: &str = "olm.operatorframework.io/v1";

pub fn id(release: &ReleaseId) -> ObjectId {
    ObjectId::new(V1_API, "ClusterExtension", None, &release.name)
}

pub struct Extension<'a> {
    pub release: ReleaseId,
    pub package: &'a str,
    /// The one that is installed.
    pub version: Option<&'a str>,
    pub is_installed: bool,
    pub watched: Watched,
}

impl<'a> Extension<'a> {
    pub fn of(object: &'a Value) -> Self {
        let spec = &object["spec"];
        Self {
            release: ReleaseId::new(spec["namespace"].text(), object.name()),
            package: spec["source"]["catalog"]["packageName"].text(),
            version: object["status"]["install"]["bundle"]["version"].as_str(),
            is_installed: readiness::condition(object, "Installed", "True").is_some(),
            watched: Watched::parse(spec["config"]["inline"]["watchNamespace"].text()),
        }
    }
}
