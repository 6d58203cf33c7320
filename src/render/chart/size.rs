//! Whether a release of a chart fits the Secret that Helm stores it in.

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::crds::RECORD_LIMIT;
use crate::{files::Files, object::digest};

/// The record holds the chart's own files and what they give. `rendered` is the part of that which is always there,
/// and `crds` the compressed size of CRDs that are not in it.
pub fn check(files: &Files, rendered: &str, crds: usize) -> Result<()> {
    let stored = || files.iter().filter(|(path, _)| !path.starts_with("charts/"));
    let uncompressed = stored().map(|(_, content)| digest::base64_size(content.len())).sum::<usize>() + rendered.len();
    if uncompressed + crds <= RECORD_LIMIT {
        return Ok(());
    }
    let mut record = rendered.as_bytes().to_vec();
    for (path, content) in stored() {
        match path {
            // Helm stores these as data, and the others as bytes.
            "Chart.yaml" | "values.yaml" => record.extend(content),
            _ => record.extend(BASE64_STANDARD.encode(content).bytes()),
        }
    }
    let size = digest::gzip(&record)?.len() + crds;
    let (path, content) = stored().max_by_key(|(_, content)| content.len()).unwrap_or_default();
    ensure!(
        size <= RECORD_LIMIT,
        "no release of the chart could be installed: Helm's record would take {size} bytes, and a Secret holds \
         {RECORD_LIMIT}. The chart's largest file is {path}, with {} bytes: shrink it, or put its data in an image",
        content.len()
    );
    Ok(())
}
