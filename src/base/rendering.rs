//! A chart through Helm as a cluster would render it, with nothing that depends on the machine or the moment.

use std::{collections::BTreeSet, ffi::OsString};

use anyhow::Result;
use semver::Version;
use serde_json::Value;

use super::{
    copy,
    questions::{self, Questions},
};
use crate::{
    files::{Files, scratch::Scratch},
    import,
    import::Reading,
    installer::{
        Values,
        helm::{Helm, chart::Chart, rendering::Rendering},
    },
    object::{apis, chart::ChartMetadata, crd::Crd, json::Json, kube_range::KubeRange, release::ReleaseId, yaml},
    spec::Spec,
};

/// What a chart can tell of where and when it is rendered.
#[derive(Clone)]
pub struct Conditions {
    pub kubernetes: Version,
    /// Beside Kubernetes's own.
    pub apis: BTreeSet<String>,
    pub is_upgrade: bool,
}

/// The user's values.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Flags(&'a Values),
    Document(&'a Value),
}

pub struct Renderer {
    helm: Helm,
    chart: Chart,
    pub questions: Questions,
    /// Those of an install, unless a rendering names others.
    pub usual: Conditions,
    _scratch: Option<Scratch>,
}

impl Conditions {
    fn arguments(&self) -> Vec<OsString> {
        let mut served = apis::served_by(self.kubernetes.minor);
        served.extend(self.apis.iter().cloned());
        let aliases: Vec<_> = served.iter().filter_map(|api| questions::alias_of(api)).collect();
        let served = served.into_iter().chain(aliases).collect::<Vec<_>>().join(",");
        let arguments = [format!("--kube-version={}", self.kubernetes), format!("--api-versions={served}")];
        arguments.into_iter().chain(self.is_upgrade.then(|| "--is-upgrade".into())).map(Into::into).collect()
    }

    pub fn with_apis<'a>(&self, more: impl IntoIterator<Item = &'a String>) -> Self {
        let mut conditions = self.clone();
        for api in more {
            // A cluster that serves a kind serves its API version too.
            conditions.apis.extend([api.clone(), api.split('/').take(2).collect::<Vec<_>>().join("/")]);
        }
        conditions
    }

    fn as_upgrade(&self) -> Self {
        Self { is_upgrade: true, ..self.clone() }
    }
}

impl Renderer {
    /// Of a chart that Helm has packed, so that its subcharts are folders.
    async fn of_files(files: &Files) -> Result<Self> {
        let (scratch, mut edited) = (Scratch::new()?, files.clone());
        for (path, text) in questions::edits(files) {
            edited.replace(path, text);
        }
        edited.write_new(scratch.path(), false)?;
        Self::at(Chart::open(scratch.path().into())?, Questions::of(files), Some(scratch)).await
    }

    async fn at(chart: Chart, questions: Questions, scratch: Option<Scratch>) -> Result<Self> {
        let kubernetes = KubeRange::parse(ChartMetadata(&chart.metadata).kube_version()).preferred();
        let usual = Conditions { kubernetes, apis: BTreeSet::new(), is_upgrade: false };
        Ok(Self { helm: Helm::find().await?, chart, questions, usual, _scratch: scratch })
    }

    /// For the base chart of a spec.
    pub async fn for_spec(files: &Files, spec: &Spec, values: &Value) -> Result<Self> {
        let mut renderer = Self::of_files(files).await?;
        if let Some(version) = spec.listing.min_kube_version.as_ref().and_then(|version| version.parse().ok()) {
            renderer.usual.kubernetes = version;
        }
        renderer.find_apis(Given::Document(values)).await;
        Ok(renderer)
    }

    /// It is copied only if a template must be edited, or is in an archive.
    pub async fn open(chart: &Chart) -> Result<Self> {
        if chart.is_ours() {
            return Self::at(chart.clone(), Questions::default(), None).await;
        }
        let is_plain =
            |files: &Files| !files.iter().any(|(path, _)| path.ends_with(".tgz")) && questions::edits(files).is_empty();
        match Files::read_top(&chart.folder, |top| top == "templates" || top == "charts") {
            Ok(files) if is_plain(&files) => Self::at(chart.clone(), Questions::of(&files), None).await,
            _ => Self::of_files(&copy::pack(&chart.folder).await?.0).await,
        }
    }

    /// Adds the APIs that any cluster with this chart has: those without which the chart refuses to render, which it
    /// gives, and those of its `crds/`, which Helm installs first. A failure is left to the rendering that follows.
    pub async fn find_apis(&mut self, given: Given<'_>) -> BTreeSet<String> {
        if !self.questions.asks_for_apis {
            return BTreeSet::new();
        }
        let groups = || self.questions.optional_apis.values();
        let all = (groups().len() > 1).then(|| groups().flatten().cloned().collect());
        let candidates: Vec<_> = [BTreeSet::new()].into_iter().chain(groups().cloned()).chain(all).collect();
        for needed in candidates {
            let conditions = self.usual.with_apis(&needed);
            let Ok(rendering) = self.render_under(&conditions, self.chart.name(), "default", given).await else {
                continue;
            };
            let mut own = Vec::new();
            for crd in rendering.folder_crds.iter().map(Crd) {
                own.extend(crd.served_versions().map(|version| format!("{}/{version}/{}", crd.group(), crd.kind())));
            }
            self.usual = conditions.with_apis(&own);
            return needed;
        }
        BTreeSet::new()
    }

    pub async fn render_under(
        &self,
        conditions: &Conditions,
        release: &str,
        namespace: &str,
        given: Given<'_>,
    ) -> Result<Rendering> {
        let (helm, mut arguments) = match given {
            Given::Flags(values) => (self.helm.clone(), values.arguments()),
            Given::Document(values) => {
                let text = if values.is_blank() { "{}".into() } else { yaml::as_json(values) };
                (self.helm.with_stdin(text), vec!["--values=-".into()])
            }
        };
        arguments.extend(conditions.arguments());
        self.chart.render(&helm, &ReleaseId::new(namespace, release), None, &arguments).await
    }

    pub async fn render(&self, release: &str, namespace: &str, values: &Value) -> Result<Rendering> {
        self.render_under(&self.usual, release, namespace, Given::Document(values)).await
    }

    /// `None` if the chart cannot tell an upgrade from an install.
    pub async fn render_upgrade(&self, release: &str, namespace: &str, given: Given<'_>) -> Option<Result<Rendering>> {
        if !self.questions.asks_if_upgrade {
            return None;
        }
        Some(self.render_under(&self.usual.as_upgrade(), release, namespace, given).await)
    }

    /// As a release that has the chart's name, as a bundle's objects do.
    pub async fn read(&self, values: &Value) -> Result<(Reading, Rendering)> {
        let metadata = ChartMetadata(&self.chart.metadata);
        let render = || self.render(metadata.name(), import::chart::NAMESPACE_MARK, values);
        let (first, again) = futures::try_join!(render(), render())?;
        let [objects, again] = [&first, &again].map(|it| [it.folder_crds.as_slice(), &it.objects].concat());
        Ok((import::chart::read(metadata, objects, again)?, first))
    }
}
