//! A chart as a local folder, wherever it came from.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::command::Helm;
use crate::{
    files::scratch::Scratch,
    installer::contract::{Location, Package},
    model::Model,
    object::{
        digest,
        json::Json,
        limits::{self, Allowance},
        yaml,
    },
    spec::Target,
};

#[derive(Clone)]
pub struct Chart {
    pub folder: PathBuf,
    /// `Chart.yaml`.
    pub metadata: Value,
    /// It was rebuilt from a record of plain Helm's, so the real chart may have subcharts, or other defaults.
    pub(super) may_be_partial: bool,
}

/// A chart, with the CRD charts that go before it.
pub struct Charts {
    pub main: Chart,
    pub companions: Vec<Chart>,
    /// Where they were fetched from, if they were.
    pub location: Option<Location>,
    _scratch: Scratch,
}

impl Charts {
    /// `scratch` holds their folders.
    pub(super) fn new(main: Chart, companions: Vec<Chart>, scratch: Scratch) -> Self {
        Self { main, companions, location: None, _scratch: scratch }
    }

    pub async fn of(package: Package<'_>) -> Result<Self> {
        match package {
            Package::Spec(model) => Self::of_model(model),
            Package::Chart(location) => Self::fetch(location).await,
        }
    }

    fn of_model(model: &Model) -> Result<Self> {
        ensure!(
            model.spec.has_target(Target::Helm),
            "the spec has no chart: add helm to its `targets`, or use --via olm"
        );
        let scratch = Scratch::new()?;
        crate::render::chart::render(model)?.write(scratch.path())?;
        let main = Chart::open(scratch.path().join("chart"))?;
        let companions = (1..=main.companion_names().len())
            .map(|number| Chart::open(scratch.path().join(format!("chart-crds-{number}"))))
            .collect::<Result<_>>()?;
        Ok(Self::new(main, companions, scratch))
    }

    pub async fn fetch(location: &Location) -> Result<Self> {
        let (scratch, reference) = (Scratch::new()?, &location.reference);
        let main = Chart::fetch(location, &scratch.path().join("main")).await?;
        let mut companions = Vec::new();
        for (number, name) in (1..).zip(main.companion_names()) {
            // They are published beside it, under their own names.
            let sibling = match reference.rsplit_once(main.name()) {
                Some((before, after)) if !Path::new(reference).is_dir() => format!("{before}{name}{after}"),
                _ => main.folder.join(format!("../chart-crds-{number}")).display().to_string(),
            };
            let location = Location { reference: sibling, version: Some(main.version().into()), ..location.clone() };
            let fetched = Chart::fetch(&location, &scratch.path().join(number.to_string())).await;
            companions.push(fetched.with_context(|| format!("the chart needs its CRD chart {name}"))?);
        }
        Ok(Self { location: Some(location.clone()), ..Self::new(main, companions, scratch) })
    }
}

impl Chart {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let path = folder.join("Chart.yaml");
        let text = yaml::read_text(&path).with_context(|| format!("{} is not a chart", folder.display()))?;
        super::folder_size::check(&folder)?;
        let metadata = yaml::parse(&text, &path.display().to_string())?.pop().unwrap_or_default();
        Ok(Self { folder, metadata, may_be_partial: false })
    }

    async fn fetch(location: &Location, scratch: &Path) -> Result<Self> {
        let reference = &location.reference;
        let path = std::path::absolute(reference)?;
        if path.is_dir() && location.repo.is_none() {
            return Self::open(path);
        }
        if path.is_file() {
            let packed = limits::read_file(&path, &Allowance::default())?;
            let unpack = || anyhow::Ok(tar::Archive::new(digest::expand_tar(&packed)?.as_slice()).unpack(scratch)?);
            unpack().with_context(|| format!("{reference} cannot be read as a chart's archive"))?;
        } else {
            ensure!(!reference.starts_with(['.', '/']), "there is no chart at {reference}");
            let mut arguments: Vec<OsString> =
                vec!["pull".into(), "--untar".into(), "--untardir".into(), scratch.into()];
            arguments.extend(location.version.iter().map(|version| format!("--version={version}").into()));
            arguments.extend(location.repo.iter().map(|repo| format!("--repo={repo}").into()));
            arguments.extend(location.plain_http.then(|| "--plain-http".into()));
            Helm::find().await?.run(arguments.into_iter().chain(["--".into(), reference.into()])).await?;
        }
        let inside = std::fs::read_dir(scratch)?
            .flatten()
            .map(|entry| entry.path())
            .find(|folder| folder.join("Chart.yaml").is_file());
        Self::open(inside.with_context(|| format!("{reference} holds no chart"))?)
    }

    pub fn name(&self) -> &str {
        self.metadata["name"].text()
    }

    pub fn version(&self) -> &str {
        self.metadata["version"].text()
    }

    /// Whether dunnage generated it, so that it has the values `watch` and `crds`.
    pub fn is_ours(&self) -> bool {
        ["templates/marker.yaml", "templates/_crds.tpl"].iter().all(|file| self.folder.join(file).is_file())
    }

    /// What goes before the names of dunnage's values, such as `crds.policy`, if the chart has them.
    pub fn values_prefix(&self) -> Option<&'static str> {
        let is_kept = self.folder.join(crate::render::chart::kept::ADDITIONS).is_file();
        if is_kept { Some("dunnage.") } else { self.is_ours().then_some("") }
    }

    pub(super) fn has_subcharts(&self) -> bool {
        std::fs::read_dir(self.folder.join("charts")).is_ok_and(|mut entries| entries.next().is_some())
    }

    pub(super) fn companion_names(&self) -> Vec<&str> {
        self.metadata["annotations"][crate::render::chart::COMPANIONS]
            .text()
            .split(',')
            .filter(|name| !name.is_empty())
            .collect()
    }
}
