//! One revision of a Helm release, as its Secret holds it: base64 of gzip of JSON, under the API's own base64.

mod holding;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    cluster::Cluster,
    object::{
        api_kind::Kind,
        digest,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        release::ReleaseId,
        yaml,
    },
};

/// On a record, with its own revision: dunnage began this one, so its lock tells whether the client still runs.
pub const BEGUN_BY_US: &str = "dunnage.dev/revision";
/// On a record, with its own revision, since Helm passes labels on: it holds all of its chart, with its own defaults.
pub const WHOLE_CHART: &str = "dunnage.dev/whole-chart";
/// The description of a record that Helm calls `uninstalled`, although it was only made to run hooks.
pub const ONLY_HOOKS_RAN: &str = "dunnage has run its pre-delete hooks";

#[derive(Clone)]
pub struct Record {
    secret: Value,
    body: Value,
}

#[derive(Clone, Copy)]
pub enum Section {
    Manifest,
    Hooks,
    Status,
}

/// The objects of a rendered stream, each in the namespace that Helm would put it in.
fn objects_of(cluster: &Cluster, stream: &str, namespace: &str) -> Result<Vec<Value>> {
    let mut objects = yaml::parse_rendered(stream)?;
    place(cluster, &mut objects, namespace);
    Ok(objects)
}

pub fn place(cluster: &Cluster, objects: &mut [Value], namespace: &str) {
    let shipped: Vec<_> = objects.iter().filter(|object| object.kind() == kinds::CRD).map(Kind::of_crd).collect();
    for object in objects.iter_mut().filter(|object| object["metadata"].is_object()) {
        let id = ObjectId::of(object);
        let kind = cluster
            .kind(id.group(), &id.kind)
            .or_else(|| shipped.iter().find(|kind| id.is(&kind.group, &kind.name)).cloned());
        if !kind.map_or(!kinds::is_cluster_scoped(id.group(), &id.kind), |kind| kind.namespaced) {
            object["metadata"].take_key("namespace");
        } else if id.namespace.is_none() {
            object["metadata"]["namespace"] = namespace.into();
        }
    }
}

/// A hook's object, with what the record says of it.
pub struct Hook {
    pub object: Value,
    pub events: Vec<String>,
    /// When it last began and ended, by the client's clock.
    pub ran: Option<(Timestamp, Timestamp)>,
}

/// Whether an entry of a record's hooks is one that dunnage generated.
fn is_our_hook(hook: &Value) -> bool {
    let is_ours = |object: &Value| Meta::of(object).label(key::OUR_HOOK).is_some();
    yaml::parse_rendered(hook["manifest"].text()).is_ok_and(|objects| objects.iter().any(is_ours))
}

/// The revision whose objects are in the cluster.
pub fn current(history: &[Record]) -> Option<&Record> {
    let deployed = history.iter().rfind(|record| record.is_deployed());
    deployed.or(history.last().filter(|record| record.status() != "uninstalled"))
}

pub fn refuse_if_pending(release: &ReleaseId, history: &[Record]) -> Result<()> {
    let flags = release.arguments();
    match history.last() {
        Some(record) if record.is_pending() => bail!(
            "the release {release} is {}: a client is changing it, or was killed while it did. If none runs, use \
             `dunnage recover {flags}`",
            record.status()
        ),
        Some(record) if record.status() == "uninstalling" => {
            bail!(
                "an uninstall of {release} is unfinished: finish it with `dunnage uninstall {flags}`, or give it up with \
                 `dunnage recover {flags}`"
            )
        }
        _ => Ok(()),
    }
}

/// Fails unless the newest revision is still the last of `history`.
pub async fn ensure_unchanged(cluster: &Cluster, release: &ReleaseId, history: &[Record]) -> Result<()> {
    let newest = |history: &[Record]| history.last().map(|record| record.meta().uid);
    let is_unchanged = newest(&Record::history(cluster, release).await?) == newest(history);
    ensure!(is_unchanged, "something else changed the release {release} meanwhile: run this again");
    Ok(())
}

/// The body in a record's `data`.
pub fn unpack<T: serde::de::DeserializeOwned>(data: &Value) -> Result<T> {
    let gzip = BASE64_STANDARD.decode(BASE64_STANDARD.decode(data["release"].text())?)?;
    Ok(serde_json::from_slice(&digest::gunzip(&gzip)?)?)
}

impl Record {
    /// Every revision, the oldest first.
    pub async fn history(cluster: &Cluster, release: &ReleaseId) -> Result<Vec<Self>> {
        let secrets = cluster
            .list("", "Secret", Some(&release.namespace), Some(&format!("owner=helm,name={}", release.name)))
            .await;
        let secrets = secrets.with_context(|| format!("cannot read the records of the release {release}"))?;
        let mut records = secrets
            .into_iter()
            .filter(|secret| Meta::of(secret).record_of().is_some())
            .map(Self::decode)
            .collect::<Result<Vec<_>>>()?;
        records.sort_by_key(Self::revision);
        Ok(records)
    }

    /// The metadata of the Secrets that match.
    pub async fn list(cluster: &Cluster, namespace: Option<&str>, selector: &str) -> Result<Vec<Meta>> {
        let secrets = cluster.kind("", "Secret").context("the cluster serves no Secrets")?;
        cluster.list_metadata(&secrets, namespace, Some(selector)).await.context("cannot list Helm's records")
    }

    /// The newest revision of each release among these Secrets.
    pub fn newest<'a>(secrets: impl IntoIterator<Item = &'a Meta>) -> BTreeMap<ReleaseId, &'a Meta> {
        let mut records: Vec<_> =
            secrets.into_iter().filter_map(|secret| Some((secret.record_of()?, secret))).collect();
        records.sort_by_key(|(_, secret)| secret.label("version").and_then(|version| version.parse::<u64>().ok()));
        records.into_iter().collect()
    }

    pub fn decode(mut secret: Value) -> Result<Self> {
        let body = unpack(&secret.take_key("data")).ok().filter(Value::is_object);
        let mut body = body.with_context(|| {
            format!("Helm's record in the {} is damaged: restore that Secret, or delete it", ObjectId::of(&secret))
        })?;
        // Helm stores a failure's message whole, and `helm history` shows it. What we write back has no values.
        if let Some(Value::String(description)) = body.pointer_mut("/info/description") {
            *description = crate::object::redact::message(description);
        }
        if body["info"]["description"] == ONLY_HOOKS_RAN {
            body["info"]["status"] = "uninstalling".into();
        }
        Ok(Self { secret, body })
    }

    /// Writes `body` back, and fails if the record has changed since it was read.
    pub async fn store(&mut self, cluster: &Cluster) -> Result<()> {
        let mut secret = self.secret.clone();
        secret["data"]["release"] =
            BASE64_STANDARD.encode(BASE64_STANDARD.encode(digest::gzip(self.body.to_string().as_bytes())?)).into();
        secret["metadata"]["labels"]["status"] = self.status().into();
        self.secret =
            cluster.replace(&secret).await.with_context(|| format!("cannot update the {}", ObjectId::of(&secret)))?;
        self.secret.take_key("data");
        Ok(())
    }

    pub fn set_status(&mut self, status: &str, description: &str) {
        self.body["info"]["status"] = status.into();
        self.body["info"]["description"] = description.into();
    }

    pub async fn mark_failed(&mut self, cluster: &Cluster, cause: &str) -> Result<()> {
        self.set_status("failed", cause);
        self.store(cluster).await
    }

    pub fn meta(&self) -> Meta {
        Meta::of(&self.secret)
    }

    /// With the namespace of its objects, which need not be the record's.
    pub fn release(&self) -> ReleaseId {
        let stored = self.meta().record_of().unwrap_or_default();
        let namespace = self.body["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        ReleaseId::new(namespace.unwrap_or(&stored.namespace), &stored.name)
    }

    pub fn revision(&self) -> u64 {
        self.body["version"].as_u64().unwrap_or(0)
    }

    pub fn was_begun_by_us(&self) -> bool {
        self.meta().label(BEGUN_BY_US) == Some(&self.revision().to_string())
    }

    pub fn holds_whole_chart(&self) -> bool {
        self.meta().label(WHOLE_CHART) == Some(&self.revision().to_string())
    }

    pub fn status(&self) -> &str {
        self.body["info"]["status"].text()
    }

    pub fn is_deployed(&self) -> bool {
        self.status() == "deployed"
    }

    pub fn is_pending(&self) -> bool {
        self.status().starts_with("pending")
    }

    pub fn chart_name(&self) -> &str {
        self.body["chart"]["metadata"]["name"].text()
    }

    pub fn chart_version(&self) -> &str {
        self.body["chart"]["metadata"]["version"].text()
    }

    /// Its metadata, templates, files, default values and schema. Subcharts are left out.
    pub fn chart(&self) -> &Value {
        &self.body["chart"]
    }

    /// The templates that its objects and hooks came from, such as `CHART/templates/a.yaml`.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        let of_objects = self.body["manifest"].text().lines().filter_map(|line| line.strip_prefix("# Source: "));
        of_objects.chain(self.body["hooks"].list().iter().map(|hook| hook["path"].text()))
    }

    pub fn has_subcharts(&self) -> bool {
        !self.body["chart"]["metadata"]["dependencies"].is_blank() || self.body["manifest"].text().contains("/charts/")
    }

    pub fn was_applied_server_side(&self) -> bool {
        self.body["apply_method"] == "ssa"
    }

    /// Those that the user gave.
    pub fn values(&self) -> &Value {
        &self.body["config"]
    }

    pub fn set_manifest(&mut self, objects: &[Value]) -> Result<()> {
        self.body["manifest"] = yaml::write_stream(objects)?.into();
        Ok(())
    }

    /// Takes one part as `other` has it. Says whether that changed anything.
    pub fn copy(&mut self, section: Section, other: &Self) -> bool {
        let field = match section {
            Section::Manifest => "manifest",
            Section::Hooks => "hooks",
            Section::Status => "info",
        };
        std::mem::replace(&mut self.body[field], other.body[field].clone()) != other.body[field]
    }

    pub fn hooks(&self, cluster: &Cluster) -> Result<Vec<Hook>> {
        let mut hooks = Vec::new();
        for hook in self.body["hooks"].list() {
            let time = |field: &str| hook["last_run"][field].text().parse().ok();
            for object in objects_of(cluster, hook["manifest"].text(), self.body["namespace"].text())? {
                let events = hook["events"].texts().map(str::to_owned).collect();
                hooks.push(Hook { object, events, ran: time("started_at").zip(time("completed_at")) });
            }
        }
        Ok(hooks)
    }

    /// Drops the hooks of a dunnage chart, whose work the commands do themselves.
    pub fn drop_our_hooks(&mut self) {
        if let Some(hooks) = self.body.get_mut("hooks").and_then(Value::as_array_mut) {
            hooks.retain(|hook| !is_our_hook(hook));
        }
    }

    /// The CRDs under the chart's `crds/`. The record does not hold those of subcharts.
    pub fn folder_crds(&self) -> Vec<Value> {
        let files = self.body["chart"]["files"].list().iter().filter(|file| file["name"].text().starts_with("crds/"));
        let texts = files.filter_map(|file| String::from_utf8(BASE64_STANDARD.decode(file["data"].text()).ok()?).ok());
        // Helm passes over a README there too.
        texts
            .flat_map(|text| yaml::parse_rendered(&text).unwrap_or_default())
            .filter(|object| object.kind() == kinds::CRD)
            .collect()
    }

    /// When this install began: by the server's clock if its first revision is still there, else by the client's.
    pub fn installed_at(history: &[Self]) -> Option<Timestamp> {
        let time = |record: &Self, field: &str| record.body["info"][field].text().parse::<Timestamp>().ok();
        let began = time(history.last()?, "first_deployed");
        let first = history
            .iter()
            .find(|record| time(record, "first_deployed") == began && time(record, "last_deployed") == began);
        first.map(|record| record.meta().created).or(Timestamp::from_second(began?.as_second()).ok())
    }
}
