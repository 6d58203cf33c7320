//! A base chart's files. Helm packs them, so `.helmignore`, links and archived subcharts mean what they mean to it.

use std::{collections::BTreeSet, ffi::OsString, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    files::{Files, INDEX, scratch::Scratch},
    installer::{
        Location,
        helm::{Helm, chart::Charts},
    },
    object::{chart::ChartMetadata, json::Json, yaml},
    spec::{API_VERSION, Spec},
};

pub struct Copy {
    pub files: Files,
    /// `Chart.yaml`.
    pub metadata: Value,
    /// `values.yaml`.
    pub defaults: Value,
}

/// The chart's files as Helm packs them, and that chart.
pub async fn pack(folder: &Path) -> Result<(Files, Charts)> {
    let shown = folder.display();
    ensure!(folder.join("Chart.yaml").is_file(), "{shown} has no Chart.yaml. Paths are relative to the spec");
    let scratch = Scratch::new()?;
    let arguments: [OsString; 4] =
        ["package".into(), std::path::absolute(folder)?.into(), "--destination".into(), scratch.path().into()];
    let remedy = "Each dependency must be in its charts/, where `helm dependency build` puts them";
    Helm::find().await?.run(arguments).await.with_context(|| format!("Helm cannot pack {shown}. {remedy}"))?;
    let archive = std::fs::read_dir(scratch.path())?.next().context("Helm wrote no archive")??.path();
    let chart = Charts::fetch(&Location::at(archive.to_string_lossy())).await?;
    Ok((Files::read_top(&chart.main.folder, |_| true)?, chart))
}

impl Copy {
    pub async fn of(folder: &Path) -> Result<Self> {
        let (mut files, chart) = pack(folder).await?;
        let shown = folder.display();
        ensure!(chart.main.values_prefix().is_none(), "dunnage generated {shown}: name the chart that you edit");
        let is_ours = |(path, content): &(&str, &[u8])| is_output(folder, path) || is_spec_or_notes(path, content);
        let ours: BTreeSet<_> = files.iter().filter(is_ours).map(|(path, _)| path.to_owned()).collect();
        files.retain(|path| !ours.contains(path));
        let defaults = yaml::parse_values(files.get("values.yaml").unwrap_or_default())?;
        Ok(Self { files, defaults, metadata: chart.main.metadata.clone() })
    }

    /// A version in the spec replaces the chart's own.
    pub fn set_versions(&mut self, spec: &Spec) -> Result<()> {
        let own = ChartMetadata(&self.metadata).version().unwrap_or_default();
        if !spec.version.is_empty() && spec.version != own.trim_start_matches('v') {
            self.metadata["version"] = spec.version.as_str().into();
        }
        if let Some(version) = &spec.app_version {
            self.metadata["appVersion"] = version.as_str().into();
        }
        self.files.replace("Chart.yaml", yaml::write(&self.metadata.clone().without_blanks())?);
        Ok(())
    }
}

/// Whether `generate` wrote a folder above it. Helm may ignore the index itself.
fn is_output(chart: &Path, path: &str) -> bool {
    path.match_indices('/').any(|(end, _)| chart.join(&path[..end]).join(INDEX).is_file())
}

/// The spec may be inside the chart's folder.
fn is_spec_or_notes(path: &str, content: &[u8]) -> bool {
    let holds = |words: &str| String::from_utf8_lossy(content).contains(words);
    match path.rsplit('/').next() {
        _ if path.split('/').any(|step| step == "templates") => false,
        Some("dunnage.yaml") => holds(API_VERSION),
        Some("IMPORT.md") => holds("dunnage import"),
        _ => false,
    }
}
