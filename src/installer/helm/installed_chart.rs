//! The chart that a release has, for an upgrade that names none.
//!
//! Helm's record holds a chart whole but for its subcharts. One that has any is fetched again from where it came.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    chart::{Chart, Charts},
    record::{Record, current},
};
use crate::{
    cluster::{Cluster, Session},
    files::{Files, scratch::Scratch},
    installer::contract::Location,
    object::{digest, json::Json, kinds::ObjectId, release::ReleaseId, yaml},
    trace::without_credentials,
};

/// On the record of a chart with subcharts: its source and digest, as JSON. It is empty if the source cannot be said.
const SOURCE: &str = "dunnage.dev/chart-source";

pub async fn read(cluster: &Cluster, release: &ReleaseId) -> Result<Charts> {
    let history = Record::history(cluster, release).await?;
    let record =
        current(&history).with_context(|| format!("the release {release} has no chart: name one with --chart"))?;
    let (name, remedy) = (record.chart_name(), remedy(record));
    if let Some(failed) = history.last().filter(|last| last.status() == "failed" && last.chart() != record.chart()) {
        bail!(
            "the last upgrade of {release}, from version {} to {}, has failed, so either chart may be meant. Name one \
             with -f or --chart",
            record.chart_version(),
            failed.chart_version()
        );
    }
    if let Some((location, noted)) = source(record) {
        let fetched =
            Charts::fetch(&location).await.and_then(|charts| ensure_same(record, &charts, &noted).map(|()| charts));
        return fetched
            .with_context(|| format!("{remedy}, since {name} cannot be had again from {}", location.reference));
    }
    let scratch = Scratch::new()?;
    let main = unpack(&history, &scratch.path().join("chart")).map_err(|error| anyhow!("{error:#}. {remedy}"))?;
    let mut companions = Vec::new();
    for number in 1..=main.companion_names().len() {
        let companion = ReleaseId::new(&release.namespace, &format!("{}-crds-{number}", release.name));
        let unpacked = unpack(&Record::history(cluster, &companion).await?, &scratch.path().join(number.to_string()));
        companions.push(unpacked.map_err(|error| anyhow!("{companion}: {error:#}. {remedy}"))?);
    }
    Ok(Charts::new(main, companions, scratch))
}

/// Whether dunnage made this revision from the very chart that [`read`] gives.
pub fn is_certain(record: &Record) -> bool {
    record.holds_whole_chart() || source(record).is_some()
}

pub fn remedy(record: &Record) -> String {
    format!("Name its spec with -f, or its chart with --chart REF --version {}", record.chart_version())
}

fn unpack(history: &[Record], folder: &Path) -> Result<Chart> {
    let record = current(history).context("it is not installed")?;
    let (name, version) = (record.chart_name(), record.chart_version());
    // A rollback's record can have lost the signs that an earlier one has.
    let mut alike = history.iter().filter(|other| (other.chart_name(), other.chart_version()) == (name, version));
    ensure!(!alike.any(shows_subcharts), "the installed chart {name} has subcharts, which Helm's record leaves out");
    let mut files = recorded_files(record)?;
    files.replace("Chart.yaml", yaml::as_json(&record.chart()["metadata"]));
    if record.chart()["values"].is_object() {
        files.replace("values.yaml", yaml::as_json(&record.chart()["values"]));
    }
    // Helm applies it to a folder, and did not to the archive that the record may be of.
    files.retain(|path| path != ".helmignore");
    for (path, content) in files.iter() {
        let file = folder.join(path);
        let written =
            std::fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| std::fs::write(file, content));
        written.with_context(|| format!("cannot write the installed chart's {path}"))?;
    }
    // A rollback copies the chart of an earlier record.
    let is_whole = history.iter().any(|other| other.holds_whole_chart() && other.chart() == record.chart());
    Ok(Chart { may_be_partial: !is_whole, ..Chart::open(folder.to_owned())? })
}

/// Helm drops a subchart that is switched off from `dependencies`, and not from the lock or from `requirements.yaml`.
fn shows_subcharts(record: &Record) -> bool {
    let chart = record.chart();
    record.meta().annotation(SOURCE).is_some()
        || !chart["metadata"]["dependencies"].is_blank()
        || !chart["lock"]["dependencies"].is_blank()
        || chart["files"].list().iter().any(|file| file["name"] == "requirements.yaml")
        || record.sources().any(|source| source.split('/').nth(1) == Some("charts"))
}

fn recorded_files(record: &Record) -> Result<Files> {
    let (chart, mut files) = (record.chart(), Files::default());
    let decode = |data: &Value| BASE64_STANDARD.decode(data.text()).context("Helm's record of the chart is damaged");
    for file in chart["templates"].list().iter().chain(chart["files"].list()) {
        files.add(file["name"].text(), decode(&file["data"])?)?;
    }
    if !chart["schema"].is_blank() {
        files.replace("values.schema.json", decode(&chart["schema"])?);
    }
    Ok(files)
}

/// A folder may have been edited since, and a tag moved.
fn ensure_same(record: &Record, charts: &Charts, noted: &str) -> Result<()> {
    let chart = &charts.main;
    if (chart.name(), chart.version()) != (record.chart_name(), record.chart_version()) {
        bail!("that is now {} {}", chart.name(), chart.version());
    }
    ensure!(digest_of(charts)? == noted, "its files have changed");
    Ok(())
}

fn digest_of(charts: &Charts) -> Result<String> {
    let mut lines = String::new();
    for chart in charts.companions.iter().chain([&charts.main]) {
        for (path, content) in Files::read_top(&chart.folder, |top| !top.starts_with('.'))?.iter() {
            lines += &format!("{} {path}\n", digest::sha256(content));
        }
    }
    Ok(digest::sha256(lines.as_bytes()))
}

/// With the digest that the chart had there.
fn source(record: &Record) -> Option<(Location, String)> {
    let source: Value = serde_json::from_str(record.meta().annotation(SOURCE)?).ok()?;
    let location = Location {
        reference: source["reference"].as_str()?.into(),
        version: Some(record.chart_version().into()),
        repo: source["repo"].as_str().map(Into::into),
        plain_http: source["plainHttp"] == true,
    };
    Some((location, source["digest"].as_str()?.into()))
}

/// Notes on the record of `revision` that the chart has subcharts, if it does, and where it came from.
pub async fn note_source(session: &Session, release: &ReleaseId, revision: u64, charts: &Charts) {
    if !charts.main.has_subcharts() && !charts.companions.iter().any(Chart::has_subcharts) {
        return;
    }
    let is_public = |location: &&Location| {
        location.repo.iter().chain([&location.reference]).all(|text| without_credentials(text) == *text)
    };
    let describe = |location: &Location| {
        let local = std::fs::canonicalize(&location.reference).ok().filter(|_| location.repo.is_none());
        let reference = local.map_or(location.reference.clone(), |path| path.display().to_string());
        // Without a digest, the next upgrade must name the chart.
        let digest = digest_of(charts).ok();
        json!({"reference": reference, "repo": location.repo, "plainHttp": location.plain_http, "digest": digest})
            .to_string()
    };
    let source = charts.location.as_ref().filter(is_public).map(describe).unwrap_or_default();
    let id = ObjectId::core("Secret", &release.namespace, &format!("sh.helm.release.v1.{}.v{revision}", release.name));
    if let Err(error) = session.cluster.patch(&id, &json!({"metadata": {"annotations": {SOURCE: source}}})).await {
        session
            .warn(format!("the next upgrade must name the chart again, since the {id} cannot be annotated: {error}"));
    }
}
