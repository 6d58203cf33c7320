//! A chart as a local folder, wherever it came from.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Helm;
use crate::{
    files::scratch::Scratch,
    model::Model,
    object::{json::Json, yaml},
    spec::Target,
};

/// Where to fetch a chart from.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Location {
    /// A chart in place of a spec: a folder, an archive, REPOSITORY/NAME, a URL or oci://…
    #[arg(long, value_name = "REF")]
    pub chart: Option<String>,
    /// The chart's version
    #[arg(long, requires = "chart")]
    pub version: Option<String>,
    /// The URL of the chart's repository
    #[arg(long, value_name = "URL", requires = "chart")]
    pub repo: Option<String>,
    /// Reach the chart's registry without TLS
    #[arg(long, requires = "chart")]
    pub plain_http: bool,
}

pub struct Chart {
    pub folder: PathBuf,
    /// `Chart.yaml`.
    pub metadata: Value,
}

/// A chart, with the CRD charts that go before it.
pub struct Package {
    pub main: Chart,
    pub companions: Vec<Chart>,
    _scratch: Scratch,
}

impl Package {
    pub fn of_model(model: &Model) -> Result<Self> {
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
        Ok(Self { main, companions, _scratch: scratch })
    }

    pub async fn fetch(helm: &Helm, reference: &str, location: &Location) -> Result<Self> {
        let scratch = Scratch::new()?;
        let main = Chart::fetch(helm, reference, location, &scratch.path().join("main")).await?;
        let location = Location { version: Some(main.metadata["version"].text().into()), ..location.clone() };
        let mut companions = Vec::new();
        for (number, name) in (1..).zip(main.companion_names()) {
            // They are published beside it, under their own names.
            let sibling = match reference.rsplit_once(main.metadata["name"].text()) {
                Some((before, after)) if !Path::new(reference).is_dir() => format!("{before}{name}{after}"),
                _ => main.folder.join(format!("../chart-crds-{number}")).display().to_string(),
            };
            let fetched = Chart::fetch(helm, &sibling, &location, &scratch.path().join(number.to_string())).await;
            companions.push(fetched.with_context(|| format!("the chart needs its CRD chart {name}"))?);
        }
        Ok(Self { main, companions, _scratch: scratch })
    }
}

impl Chart {
    fn open(folder: PathBuf) -> Result<Self> {
        let path = folder.join("Chart.yaml");
        let text = yaml::read_text(&path).with_context(|| format!("{} is not a chart", folder.display()))?;
        Ok(Self { metadata: yaml::parse(&text, &path.display().to_string())?.pop().unwrap_or_default(), folder })
    }

    async fn fetch(helm: &Helm, reference: &str, location: &Location, scratch: &Path) -> Result<Self> {
        let path = std::path::absolute(reference)?;
        if path.is_dir() && location.repo.is_none() {
            return Self::open(path);
        }
        if path.is_file() {
            let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(&path)?));
            archive.unpack(scratch).with_context(|| format!("{reference} is not a chart's archive"))?;
        } else {
            ensure!(!reference.starts_with(['.', '/']), "there is no chart at {reference}");
            let mut arguments: Vec<OsString> =
                vec!["pull".into(), "--untar".into(), "--untardir".into(), scratch.into()];
            arguments.extend(location.version.iter().map(|version| format!("--version={version}").into()));
            arguments.extend(location.repo.iter().map(|repo| format!("--repo={repo}").into()));
            arguments.extend(location.plain_http.then(|| "--plain-http".into()));
            helm.run(arguments.into_iter().chain(["--".into(), reference.into()])).await?;
        }
        let inside = std::fs::read_dir(scratch)?
            .flatten()
            .map(|entry| entry.path())
            .find(|folder| folder.join("Chart.yaml").is_file());
        Self::open(inside.with_context(|| format!("{reference} holds no chart"))?)
    }

    /// Whether dunnage generated it, so that it has the values `watch` and `crds`.
    pub fn is_ours(&self) -> bool {
        ["templates/marker.yaml", "templates/_crds.tpl"].iter().all(|file| self.folder.join(file).is_file())
    }

    fn companion_names(&self) -> Vec<&str> {
        self.metadata["annotations"][crate::render::chart::COMPANIONS]
            .text()
            .split(',')
            .filter(|name| !name.is_empty())
            .collect()
    }
}
