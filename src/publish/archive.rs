//! Archives that have the same bytes on every machine.

use std::io::Read;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    Target,
    files::Files,
    model::Model,
    object::{chart::ChartMetadata, digest, yaml},
};

/// With no owner and no time. `with_folders` adds an entry for each folder, which a container's file system needs.
pub fn tar(files: &Files, prefix: &str, with_folders: bool) -> Result<Vec<u8>> {
    let (mut archive, mut folders) = (tar::Builder::new(Vec::new()), std::collections::BTreeSet::new());
    let mut append = |path: &str, content: Option<&[u8]>| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(if content.is_some() { tar::EntryType::Regular } else { tar::EntryType::Directory });
        header.set_mode(if content.is_some() { 0o644 } else { 0o755 });
        header.set_size(content.map_or(0, <[u8]>::len) as u64);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, path, content.unwrap_or_default())
    };
    for (path, content) in files.iter() {
        let path = format!("{prefix}{path}");
        for (end, _) in
            path.match_indices('/').filter(|(end, _)| with_folders && folders.insert(path[..*end].to_owned()))
        {
            append(&path[..=end], None)?;
        }
        append(&path, Some(content))?;
    }
    Ok(archive.into_inner()?)
}

/// The regular files of a `.tar.gz`, in memory.
pub fn unpack(bytes: &[u8]) -> Result<Files> {
    let plain = digest::expand_tar(bytes)?;
    let mut files = Files::default();
    for entry in tar::Archive::new(plain.as_slice()).entries()? {
        let mut entry = entry.context("it is not a tar archive")?;
        if entry.header().entry_type().is_file() {
            let (path, mut content) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), Vec::new());
            entry.read_to_end(&mut content)?;
            files.add(path.trim_start_matches("./").trim_start_matches('/'), content)?;
        }
    }
    Ok(files)
}

/// A chart's files, without the folder that they are packed in.
pub fn unpack_chart(bytes: &[u8]) -> Result<Files> {
    let files = unpack(bytes)?;
    let mut folders = files.iter().filter_map(|(path, _)| path.strip_suffix("/Chart.yaml"));
    Ok(files.folder(folders.find(|folder| !folder.contains('/')).context("it has no Chart.yaml")?))
}

pub fn chart_metadata(chart: &Files) -> Result<Value> {
    let text = String::from_utf8_lossy(chart.get("Chart.yaml").unwrap_or_default());
    yaml::parse(&text, "Chart.yaml")?.pop().context("its Chart.yaml is empty")
}

pub struct PackedChart {
    /// `Chart.yaml`.
    pub metadata: Value,
    pub bytes: Vec<u8>,
}

impl PackedChart {
    /// The CRD charts first, so that the main one never names one that is missing.
    pub fn all(model: &Model) -> Result<Vec<Self>> {
        if !model.spec.has_target(Target::Helm) {
            return Ok(Vec::new());
        }
        let files = crate::render::chart::render(model)?;
        let companions = (1..)
            .map(|number| files.folder(&format!("chart-crds-{number}")))
            .take_while(|chart| chart.get("Chart.yaml").is_some());
        let pack = |chart: Files| {
            let metadata = chart_metadata(&chart)?;
            Ok(Self {
                bytes: digest::gzip(&tar(&chart, &format!("{}/", ChartMetadata(&metadata).name()), false)?)?,
                metadata,
            })
        };
        companions.chain([files.folder("chart")]).map(pack).collect()
    }

    pub fn name(&self) -> &str {
        ChartMetadata(&self.metadata).name()
    }

    /// An author's own chart may have a `v` before it.
    pub fn version(&self) -> &str {
        ChartMetadata(&self.metadata).version().unwrap_or_default()
    }

    pub fn file_name(&self) -> String {
        format!("{}-{}.tgz", self.name(), self.version())
    }

    /// By content, so that another version of the compressor makes no difference.
    pub fn is_same_as(&self, published: &[u8]) -> bool {
        matches!((digest::gunzip(published), digest::gunzip(&self.bytes)), (Ok(theirs), Ok(ours)) if theirs == ours)
    }
}
