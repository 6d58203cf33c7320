//! A chart repository's `index.yaml`, which other charts may share.

use std::{cmp::Reverse, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{archive, names_in, parse_version, yaml_edit, yaml_edit::Node};
use crate::object::{
    chart::ChartMetadata,
    digest,
    json::{Json, merge, object},
    yaml,
};

pub const FILE: &str = "index.yaml";

/// What Helm takes from `Chart.yaml`. It refuses an index with other fields.
const CHART_FIELDS: &str = "apiVersion name version appVersion kubeVersion description type keywords home sources \
                            dependencies maintainers icon deprecated annotations condition tags";

pub struct Index<'a> {
    /// The file's path, for messages.
    name: String,
    /// The URL that serves the folder.
    base: Option<&'a str>,
    now: String,
    text: String,
    content: Value,
    is_changed: bool,
}

impl<'a> Index<'a> {
    /// Where the folder has none, the index of the archives that are there, so that none of them is lost.
    pub fn read(folder: &Path, base: Option<&'a str>, progress: &dyn Fn(&str)) -> Result<Self> {
        let path = folder.join(FILE);
        let (name, now) = (path.display().to_string(), jiff::Timestamp::now().to_string());
        let mut index = Self { name, base, now, text: String::new(), content: Value::Null, is_changed: false };
        if path.try_exists().with_context(|| format!("cannot read {}", index.name))? {
            index.text = yaml::read_text(&path)?;
        } else {
            index.text = yaml::write(&index.of_archives(folder, progress)?)?;
            index.is_changed = true;
        }
        let documents = yaml::parse(&index.text, &index.name)?;
        index.content = <[Value; 1]>::try_from(documents).map_or(Value::Null, |[only]| only);
        let entries = &index.content["entries"];
        ensure!(
            index.content["apiVersion"] == "v1" && (entries.is_object() || entries.is_null()),
            "{} is not a chart repository's index: restore it, or publish to another folder",
            index.name
        );
        Ok(index)
    }

    pub fn entries(&self, chart: &str) -> &[Value] {
        self.content["entries"][chart].list()
    }

    /// The text to write, if the file lacks something.
    pub fn changed_text(&self) -> Option<&str> {
        self.is_changed.then_some(&self.text)
    }

    /// Adds a version before the lower ones.
    pub fn add(&mut self, metadata: &Value, file: &str, archive: &[u8]) -> Result<()> {
        let (chart, entry) = (ChartMetadata(metadata).name(), self.entry(metadata, file, archive));
        let mut entries = self.entries(chart).to_vec();
        let position = entries.iter().position(|other| version_of(other) < version_of(&entry)).unwrap_or(entries.len());
        let edited = yaml_edit::insert(&self.text, &["entries", chart], position, &entry)
            .and_then(|text| yaml_edit::set(&text, "generated", &self.now));
        entries.insert(position, entry);
        merge(&mut self.content, &json!({"entries": {chart: entries}, "generated": self.now}));
        // YAML can be written in ways that an edit would misread.
        let reads_back = |text: &String| yaml::parse(text, &self.name).is_ok_and(|read| read == [self.content.clone()]);
        let Some(text) = edited.filter(reads_back) else {
            bail!(
                "cannot add {file} to {} and leave the rest as it is: rewrite it with `helm repo index --merge`",
                self.name
            );
        };
        (self.text, self.is_changed) = (text, true);
        Ok(())
    }

    fn entry(&self, metadata: &Value, file: &str, archive: &[u8]) -> Value {
        let url = self.base.map_or(file.to_owned(), |base| format!("{}/{file}", base.trim_end_matches('/')));
        let mut entry = metadata.clone();
        merge(&mut entry, &json!({"urls": [url], "digest": digest::sha256(archive), "created": self.now}));
        entry
    }

    fn of_archives(&self, folder: &Path, progress: &dyn Fn(&str)) -> Result<Value> {
        let mut entries = Vec::new();
        for file in names_in(folder)?.iter().filter(|file| file.ends_with(".tgz")) {
            let path = folder.join(file);
            let archive = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            match metadata_of(&archive) {
                Ok(metadata) => entries.push(self.entry(&metadata, file, &archive)),
                Err(error) => progress(&format!("Leaving {} out of the new index: {error:#}", path.display())),
            }
        }
        entries.sort_by_cached_key(|entry| (ChartMetadata(entry).name().to_owned(), Reverse(version_of(entry))));
        let charts = entries.chunk_by(|one, other| ChartMetadata(one).name() == ChartMetadata(other).name());
        let charts = object(charts.map(|versions| (ChartMetadata(&versions[0]).name(), json!(versions))));
        Ok(json!({"apiVersion": "v1", "entries": charts, "generated": self.now}))
    }
}

fn version_of(entry: &Value) -> Option<semver::Version> {
    parse_version(ChartMetadata(entry).version()?)
}

fn metadata_of(archive: &[u8]) -> Result<Value> {
    let chart = archive::unpack_chart(archive)?;
    let text = String::from_utf8_lossy(chart.get("Chart.yaml").unwrap_or_default());
    let all = archive::chart_metadata(&chart)?;
    let known = all.entries().filter(|(key, _)| CHART_FIELDS.split(' ').any(|field| field == *key));
    let mut metadata = object(known.map(|(key, value)| (key, value.clone())));
    let root = Node::parse(&text).context("its Chart.yaml is empty")?;
    for field in ["version", "appVersion"].into_iter().filter(|field| all[field].is_number()) {
        metadata[field] = json!(root.entry(field).and_then(|(_, value)| value.scalar.as_ref()));
    }
    ensure!(metadata["name"].is_string() && metadata["version"].is_string(), "its Chart.yaml lacks a name or version");
    Ok(metadata)
}
