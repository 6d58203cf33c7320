//! A kind as a cluster serves it.

use serde_json::Value;

use super::crd::{Crd, Version};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kind {
    pub group: String,
    pub name: String,
    pub plural: String,
    /// The preferred one first.
    pub versions: Vec<String>,
    pub namespaced: bool,
    /// Whether its objects are stored: they can be listed and deleted.
    pub stored: bool,
}

impl Kind {
    /// With the storage version first, which is read without conversion.
    pub fn of_crd(crd: &Value) -> Self {
        let crd = Crd(crd);
        let storage = crd.storage_version().map(Version::name);
        let mut versions: Vec<_> = crd.served_versions().map(str::to_owned).collect();
        versions.sort_by_key(|version| Some(version.as_str()) != storage);
        Self {
            group: crd.group().into(),
            name: crd.kind().into(),
            plural: crd.plural().into(),
            versions,
            namespaced: crd.scope() == "Namespaced",
            stored: true,
        }
    }

    pub fn version(&self) -> &str {
        self.versions.first().map_or("", String::as_str)
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// Such as `deployments.apps`: also the name of its CRD, if it has one.
    pub fn resource(&self) -> String {
        if self.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.group) }
    }
}
