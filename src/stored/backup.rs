//! The file that `restore` reads.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::common::{StoredRelease, Via};
use crate::{
    object::{json::Json, release::ReleaseId, yaml},
    spec::API_VERSION,
};

const KIND: &str = "Backup";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredBackup {
    api_version: String,
    kind: String,
    release: StoredRelease,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// By the server's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// The release itself: the installer's records, with the chart and the values, and the objects that it installed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub installed: Vec<Value>,
    pub crds: Vec<Value>,
    /// If it was saved before a change to `crds`: what they were about to become.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced_by: Vec<Value>,
    pub items: Vec<Value>,
    /// Other versions of saved objects, which are not restored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<Value>,
}

/// The cluster that a backup is from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub server: String,
    /// That of the namespace `kube-system`, which outlasts a change of address, and tells clusters behind one apart.
    pub uid: Option<String>,
}

impl Origin {
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(uid), Some(other)) => uid == other,
            _ => self.server == other.server,
        }
    }
}

impl StoredBackup {
    pub fn new(release: &ReleaseId) -> Self {
        Self {
            api_version: API_VERSION.into(),
            kind: KIND.into(),
            release: release.clone().into(),
            cluster: None,
            via: None,
            saved_at: None,
            package: None,
            installed: Vec::new(),
            crds: Vec::new(),
            replaced_by: Vec::new(),
            items: Vec::new(),
            set_aside: Vec::new(),
        }
    }

    pub fn release(&self) -> ReleaseId {
        self.release.clone().into()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let document = match serde_json::from_slice::<Value>(&file) {
            Ok(document) => document,
            // Someone may have edited it as YAML.
            Err(_) => yaml::parse(&yaml::read_text(path)?, &name.to_string())?.pop().unwrap_or_default(),
        };
        ensure!(document.kind() == KIND, "{name} is not a backup that dunnage wrote");
        let format = &document["apiVersion"];
        ensure!(
            format == API_VERSION,
            "{name} has the format {format}, and this dunnage reads {API_VERSION}: upgrade dunnage"
        );
        // Its own message could quote a Secret.
        serde_json::from_value(document)
            .ok()
            .with_context(|| format!("{name} is damaged: it needs `release`, and the lists `crds` and `items`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_comes_back_whole() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/backup-v1.json");
        let file: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!(serde_json::to_value(StoredBackup::read(&path).unwrap()).unwrap(), file);
    }
}
