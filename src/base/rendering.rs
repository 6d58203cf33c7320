//! A base chart through Helm, with nothing that depends on the machine or the moment.

use std::{ffi::OsString, sync::LazyLock};

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::{
    files::{Files, scratch::Scratch},
    import,
    import::Reading,
    installer::helm::{Helm, chart::Chart, rendering::Rendering},
    object::{chart::ChartMetadata, json::Json, release::ReleaseId},
    spec::Spec,
};

/// Helm's own default depends on its build.
const KUBERNETES: &str = "1.34.0";
/// Two renderings within a second would share the time, and it would pass for a constant.
const ANY_TIME: &str = r#"(now | dateModify (printf "-%ds" (randInt 1 2000000000)))"#;

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|`[^`]*`|/\*.*?\*/|[.$\w]+"#).expect("the pattern is valid"));

pub struct Renderer {
    helm: Helm,
    chart: Chart,
    kubernetes: String,
    _scratch: Scratch,
}

fn with_any_time(template: &str) -> String {
    let token = |found: &Captures| if &found[0] == "now" { ANY_TIME.to_owned() } else { found[0].to_owned() };
    ACTION.replace_all(template, |action: &Captures| TOKEN.replace_all(&action[0], token).into_owned()).into_owned()
}

impl Renderer {
    pub async fn new(files: &Files, spec: &Spec) -> Result<Self> {
        let (scratch, mut timeless) = (Scratch::new()?, files.clone());
        for (path, content) in files.iter().filter(|(path, _)| path.split('/').any(|step| step == "templates")) {
            if let Ok(text) = str::from_utf8(content) {
                timeless.replace(path, with_any_time(text));
            }
        }
        timeless.write_new(scratch.path(), false)?;
        Ok(Self {
            helm: Helm::find().await?,
            chart: Chart::open(scratch.path().into())?,
            kubernetes: spec.listing.min_kube_version.clone().unwrap_or(KUBERNETES.into()),
            _scratch: scratch,
        })
    }

    pub async fn render(&self, release: &str, namespace: &str, values: &Value) -> Result<Rendering> {
        let helm = self.helm.with_stdin(if values.is_blank() { "{}".into() } else { values.to_string() });
        let arguments = [OsString::from("--values=-"), format!("--kube-version={}", self.kubernetes).into()];
        self.chart.render(&helm, &ReleaseId::new(namespace, release), None, &arguments).await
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_function_now_is_replaced() {
        let untouched = r#"now (now) {{ .Values.now }} {{ $now }} {{ "now" }} {{/* now */}} {{ nowhere }}"#;
        assert_eq!(with_any_time(untouched), untouched);
        assert_eq!(with_any_time(r#"{{- date "2006" now }}"#), format!(r#"{{{{- date "2006" {ANY_TIME} }}}}"#));
    }
}
