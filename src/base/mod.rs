//! An author's own chart, read through Helm: as a spec's base, or to import or check it. That happens before the model,
//! so that rendering stays pure.

mod conversion;
mod copy;
mod parts;
mod questions;
mod rendering;
mod secret_values;
mod starter;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use self::copy::Copy;
pub use self::{
    conversion::{Choices, convert},
    rendering::{Given, Renderer},
    starter::import,
};
use crate::{
    files::Files,
    import::Reading,
    model::Model,
    object::{
        digest,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        rbac::PolicyRule,
    },
    render,
    spec::{BaseChart, ReadChart, Rule, Spec},
};

/// The model of any spec.
pub fn resolve(spec: &Spec) -> Result<Model> {
    render::resolve(&read(spec.clone())?)
}

/// The spec with all that its base chart gives, if it has one.
pub fn read(spec: Spec) -> Result<Spec> {
    let Some(base) = spec.chart.base.clone().filter(|_| spec.origin.base.is_none()) else { return Ok(spec) };
    if base.path.as_os_str().is_empty() {
        // A file's own problems say why, such as a misspelt key.
        spec.well_formed()?.1.finish()?;
    }
    let (reading, chart) = beside_runtime(|| read_chart(&spec, &base))
        .with_context(|| format!("{}: cannot read the chart", spec.origin.place.at("chart/base")))?;
    let mut whole = parts::join(spec, &base, reading, &chart)?;
    whole.origin.base = Some(Arc::new(chart));
    Ok(whole)
}

/// The CRDs that another version of the model's chart gives with the same values.
pub async fn crds_of(model: &Model, chart: Files) -> Result<Vec<Value>> {
    let values = model.spec.chart.base.as_ref().map(|base| base.values.clone()).unwrap_or_default();
    let renderer = Renderer::for_spec(&chart, &model.spec, &values).await?;
    let rendering = renderer.render(&model.spec.name, "default", &values).await?;
    Ok(rendering.folder_crds.into_iter().chain(rendering.objects).filter(|it| it.kind() == kinds::CRD).collect())
}

/// Callers are synchronous, and some of them run within a runtime already.
fn beside_runtime<T: Send>(work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work());
    std::thread::scope(|scope| scope.spawn(run).join()).map_err(|_| anyhow!("reading the chart panicked"))?
}

async fn read_chart(spec: &Spec, base: &BaseChart) -> Result<(Reading, ReadChart)> {
    let mut copy = Copy::of(&spec.origin.folder.join(&base.path)).await?;
    copy.set_versions(spec)?;
    let renderer = Renderer::for_spec(&copy.files, spec, &base.values).await?;
    let (reading, rendering) = renderer.read(&base.values).await?;
    let sources = rendering.sources.iter().skip(rendering.folder_crds.len());
    let crds: Vec<_> = sources.zip(&rendering.objects).filter(|(_, object)| object.kind() == kinds::CRD).collect();
    let roles = rendering.objects.iter().filter(|object| object.kind().ends_with("Role") && !kinds::is_hook(object));
    let chart = ReadChart {
        crd_templates: crds.iter().map(|(source, _)| (*source).clone()).collect(),
        has_keep_policy: crds.iter().any(|(_, crd)| !crd.annotation(key::RESOURCE_POLICY).is_empty()),
        rendered_size: digest::gzip(rendering.text.as_bytes())?.len(),
        rules: roles.flat_map(PolicyRule::all_of).map(as_spec_rule).collect(),
        groups: rendering.objects.iter().map(|object| ObjectId::of(object).group().to_owned()).collect(),
        files: copy.files,
        defaults: copy.defaults,
    };
    Ok((reading, chart))
}

fn as_spec_rule(rule: PolicyRule) -> Rule {
    let PolicyRule { api_groups, resources, resource_names, non_resource_urls, verbs } = rule;
    Rule { api_groups, resources, resource_names, non_resource_urls, verbs, ..Rule::default() }
}
