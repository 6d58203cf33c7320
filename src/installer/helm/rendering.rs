//! What Helm renders from a chart.

use std::ffi::OsString;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{chart::Chart, command::Helm, record};
use crate::{
    cluster::Cluster,
    files::Files,
    object::{digest, json::Json, kinds::key, meta::Meta, release::ReleaseId, yaml},
};

pub struct Rendering {
    /// With the hooks.
    pub objects: Vec<Value>,
    pub folder_crds: Vec<Value>,
    /// The file of each of `folder_crds`, then of each of `objects`.
    pub sources: Vec<String>,
    /// Why the chart was rendered without `lookup` although there is a cluster, if it was.
    pub without_lookup: Option<String>,
    /// What Helm stores of the output.
    pub text: String,
}

/// Whether it holds a CRD for the hook of a dunnage chart.
pub fn is_claim_input(object: &Value) -> bool {
    Meta::of(object).label(key::OUR_HOOK) == Some("claim")
}

impl Chart {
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
        let mut without_lookup = None;
        let printed = match helm.run(arguments.iter().cloned().chain(with_lookup)).await {
            // Helm 4 also wants every kind served, and the right to read each object. Without the server it does not.
            Err(error)
                if ["unable to build kubernetes objects", "could not get information about"]
                    .iter()
                    .any(|words| error.to_string().contains(words)) =>
            {
                without_lookup = Some(error.to_string());
                helm.run(arguments).await?
            }
            printed => printed?,
        };
        let printed = format!("\n{printed}");
        let (mut text, mut found, mut has_crd_for_argo) = (String::new(), Vec::new(), false);
        for part in printed.split("\n---\n# Source: ").skip(1) {
            let (source, body) = part.split_once('\n').unwrap_or((part, ""));
            let is_templated = !source.contains("/crds/") || source.contains("/templates/");
            let objects = yaml::parse_rendered(&format!("{body}\n"))?;
            // Where it sees no cluster, a dunnage chart has each CRD twice. Hooks come last, and that copy is Argo CD's.
            has_crd_for_argo |= self.is_ours() && objects.iter().any(|crd| crd.annotation(key::ARGO_HOOK) == "Skip");
            if has_crd_for_argo && objects.iter().any(is_claim_input) {
                continue;
            }
            text.extend(is_templated.then_some(part));
            let source = source.split_once('/').map_or(source, |(_, inside)| inside);
            found.extend(objects.into_iter().map(|object| (is_templated, source.to_owned(), object)));
        }
        found.sort_by_key(|(is_templated, ..)| *is_templated);
        let count = found.iter().filter(|(is_templated, ..)| !is_templated).count();
        let (sources, mut folder_crds): (_, Vec<_>) =
            found.into_iter().map(|(_, source, object)| (source, object)).unzip();
        cluster.into_iter().for_each(|cluster| record::place(cluster, &mut folder_crds, &release.namespace));
        Ok(Rendering { objects: folder_crds.split_off(count), folder_crds, sources, without_lookup, text })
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
