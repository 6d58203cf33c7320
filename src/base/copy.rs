//! A base chart's files. Helm packs them, so that `.helmignore`, links and archived subcharts mean what they mean to it.

use std::{ffi::OsString, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    files::{Files, scratch::Scratch},
    installer::{
        Location,
        helm::{Helm, chart::Charts},
    },
    object::{chart::ChartMetadata, json::Json, yaml},
    spec::Spec,
};

/// What dunnage writes, should the spec or its output be inside the chart's folder.
const OUR_FILES: [&str; 2] = ["dunnage.yaml", "IMPORT.md"];
const OUTPUT_MARK: &str = ".dunnage-files";

pub struct Copy {
    pub files: Files,
    /// `Chart.yaml`.
    pub metadata: Value,
    /// `values.yaml`.
    pub defaults: Value,
}

impl Copy {
    pub async fn of(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        ensure!(folder.join("Chart.yaml").is_file(), "{shown} has no Chart.yaml. Paths are relative to the spec");
        let scratch = Scratch::new()?;
        let arguments: [OsString; 4] =
            ["package".into(), std::path::absolute(folder)?.into(), "--destination".into(), scratch.path().into()];
        let remedy = "Each dependency must be in its charts/, where `helm dependency build` puts them";
        Helm::find().await?.run(arguments).await.with_context(|| format!("Helm cannot pack {shown}. {remedy}"))?;
        let archive = std::fs::read_dir(scratch.path())?.next().context("Helm wrote no archive")??.path();
        let chart = Charts::fetch(&Location::at(archive.to_string_lossy())).await?;
        ensure!(chart.main.values_prefix().is_none(), "dunnage generated {shown}: name the chart that you edit");
        let mut files = Files::read_top(&chart.main.folder, |_| true)?;
        let outputs: Vec<_> = files.iter().filter_map(|(path, _)| output_folder(folder, path)).collect();
        files.retain(|path| {
            let is_ours = OUR_FILES.iter().any(|name| path.rsplit('/').next() == Some(name));
            !is_ours && !outputs.iter().any(|output| path.starts_with(output))
        });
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

/// The folder above `path` that `generate` wrote, with its slash. Helm may ignore the mark itself.
fn output_folder(chart: &Path, path: &str) -> Option<String> {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
    folders.find(|folder| chart.join(folder).join(OUTPUT_MARK).is_file()).map(str::to_owned)
}
