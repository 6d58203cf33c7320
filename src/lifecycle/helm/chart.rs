//! A chart as a local folder, wherever it came from, and what Helm renders from it.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Helm, record};
use crate::{
    cluster::Cluster,
    data::{digest, json::Json, yaml},
    files::Files,
    lifecycle::ReleaseId,
    model::Model,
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

/// Helm's own flags for values.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Values {
    /// A file of values, as for Helm
    #[arg(long = "values", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A value, as for Helm: watch.namespaces={a,b}
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// A value that stays a string
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_string: Vec<String>,
    /// A value in JSON
    #[arg(long, value_name = "KEY=JSON")]
    pub set_json: Vec<String>,
}

impl Values {
    pub fn arguments(&self) -> Vec<OsString> {
        let files = self.files.iter().flat_map(|file| ["--values".into(), file.into()]);
        let settings = [("set", &self.set), ("set-string", &self.set_string), ("set-json", &self.set_json)];
        files
            .chain(
                settings.into_iter().flat_map(|(flag, settings)| {
                    settings.iter().map(move |setting| format!("--{flag}={setting}").into())
                }),
            )
            .collect()
    }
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
    pub scratch: TempDir,
}

pub struct Rendering {
    /// With the hooks.
    pub objects: Vec<Value>,
    pub folder_crds: Vec<Value>,
    /// The file of each of `folder_crds`, then of each of `objects`.
    pub sources: Vec<String>,
    /// What Helm stores of the output.
    text: String,
}

impl Package {
    pub fn of_model(model: &Model) -> Result<Self> {
        ensure!(
            model.spec.has_target(Target::Helm),
            "the spec has no chart: add helm to its `targets`, or use --via olm"
        );
        let scratch = tempfile::tempdir()?;
        crate::helm::render(model)?.write(scratch.path())?;
        let main = Chart::open(scratch.path().join("chart"))?;
        let companions = (1..=main.companion_names().len())
            .map(|number| Chart::open(scratch.path().join(format!("chart-crds-{number}"))))
            .collect::<Result<_>>()?;
        Ok(Self { main, companions, scratch })
    }

    pub async fn fetch(helm: &Helm, reference: &str, location: &Location) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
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
        Ok(Self { main, companions, scratch })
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
        self.metadata["annotations"][crate::helm::COMPANIONS]
            .text()
            .split(',')
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// Renders as `release`. With a cluster, as an install there would: with its version, its APIs and `lookup`.
    pub async fn render(
        &self,
        helm: &Helm,
        release: &ReleaseId,
        cluster: Option<&Cluster>,
        further: &[OsString],
    ) -> Result<Rendering> {
        let mut arguments: Vec<OsString> =
            ["template", &release.name, "--namespace", &release.namespace].map(Into::into).into();
        if let Some(cluster) = cluster {
            arguments = Helm::on("template", release, &cluster.access);
            arguments.push(format!("--kube-version={}", cluster.version).into());
            for kind in &cluster.discovery().kinds {
                let served = kind.versions.iter().map(|version| kind.api_version(version));
                arguments.extend(served.map(|api| format!("--api-versions={api},{api}/{}", kind.name).into()));
            }
        }
        arguments
            .extend([self.folder.clone().into(), "--include-crds".into()].into_iter().chain(further.iter().cloned()));
        // Preflight reports ownership and schemas itself, all at once.
        let with_lookup = ["--dry-run=server", "--take-ownership", "--disable-openapi-validation"]
            .into_iter()
            .filter(|_| cluster.is_some())
            .map(OsString::from);
        let printed = match helm.run(arguments.iter().cloned().chain(with_lookup)).await {
            // Helm 4 also wants every kind served, and the right to read each object. Without the server it does not.
            Err(error)
                if ["unable to build kubernetes objects", "could not get information about"]
                    .iter()
                    .any(|words| error.to_string().contains(words)) =>
            {
                helm.run(arguments).await?
            }
            printed => printed?,
        };
        let printed = format!("\n{printed}");
        let (mut text, mut found) = (String::new(), Vec::new());
        for part in printed.split("\n---\n# Source: ").skip(1) {
            let (source, body) = part.split_once('\n').unwrap_or((part, ""));
            let is_templated = !source.contains("/crds/") || source.contains("/templates/");
            text.extend(is_templated.then_some(part));
            let source = source.split_once('/').map_or(source, |(_, inside)| inside);
            found.extend(
                yaml::parse_rendered(&format!("{body}\n"))?
                    .into_iter()
                    .map(|object| (is_templated, source.to_owned(), object)),
            );
        }
        found.sort_by_key(|(is_templated, ..)| *is_templated);
        let count = found.iter().filter(|(is_templated, ..)| !is_templated).count();
        let (sources, mut folder_crds): (_, Vec<_>) =
            found.into_iter().map(|(_, source, object)| (source, object)).unzip();
        cluster.into_iter().for_each(|cluster| record::place(cluster, &mut folder_crds, &release.namespace));
        Ok(Rendering { objects: folder_crds.split_off(count), folder_crds, sources, text })
    }

    /// The size of the record that Helm would store: the chart's own files, and the output.
    pub fn record_size(&self, rendering: &Rendering) -> Result<usize> {
        let files = Files::read_top(&self.folder, |top| top != "charts" && !top.starts_with('.'))?;
        let files: Vec<_> = files
            .iter()
            .map(|(path, content)| json!({"name": path, "data": BASE64_STANDARD.encode(content)}))
            .collect();
        Ok(digest::gzip(json!({"files": files, "manifest": rendering.text}).to_string().as_bytes())?.len())
    }
}
