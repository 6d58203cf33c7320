//! OCI manifests and their blobs, built in memory.

use anyhow::Result;
use serde_json::{Value, json};

use super::archive;
use crate::{
    files::Files,
    object::{
        digest,
        json::{Json, Labels, merge},
    },
};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
pub const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
pub const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
pub const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
pub const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

#[derive(Clone)]
pub struct Blob {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", digest::sha256(bytes))
}

impl Blob {
    pub fn json(media_type: &'static str, value: &Value) -> Self {
        Self { media_type, bytes: value.to_string().into_bytes() }
    }

    pub fn digest(&self) -> String {
        digest_of(&self.bytes)
    }

    pub fn descriptor(&self) -> Value {
        json!({"mediaType": self.media_type, "digest": self.digest(), "size": self.bytes.len()})
    }
}

/// A manifest, with the blobs that it adds.
pub struct Image {
    pub manifest: Blob,
    pub blobs: Vec<Blob>,
}

impl Image {
    /// `base` are the descriptors of layers that the registry is given separately.
    pub fn new(config: Blob, base: &[Value], layers: Vec<Blob>) -> Self {
        let all: Vec<_> = base.iter().cloned().chain(layers.iter().map(Blob::descriptor)).collect();
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config.descriptor(), "layers": all});
        Self { manifest: Blob::json(MANIFEST, &manifest), blobs: [vec![config], layers].concat() }
    }

    /// Files and labels on top of a base's configuration and layers.
    pub fn on(mut config: Value, base: &[Value], files: &Files, labels: &Labels) -> Result<Self> {
        let plain = archive::tar(files, "", true)?;
        merge(&mut config, &json!({"config": {"Labels": labels}, "rootfs": {"type": "layers"}}));
        config["rootfs"].push_to("diff_ids", digest_of(&plain).into());
        if config["history"].is_array() {
            config.push_to("history", json!({"created_by": "dunnage publish"}));
        }
        Ok(Self::new(Blob::json(CONFIG, &config), base, vec![Blob { media_type: LAYER, bytes: digest::gzip(&plain)? }]))
    }

    /// An image that holds only data. It needs a platform, though nothing of it runs.
    pub fn of_data(files: &Files, labels: &Labels) -> Result<Self> {
        Self::on(json!({"architecture": "amd64", "os": "linux"}), &[], files, labels)
    }
}
