//! One revision of a Helm release, as its Secret holds it: base64 of gzip of JSON, under the API's own base64.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    cluster::{Cluster, Meta},
    lifecycle::ReleaseId,
    object::{
        digest,
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        yaml,
    },
};

/// On a record, with its own revision: dunnage began this one, so its lock tells whether the client still runs.
pub const BEGUN_BY_US: &str = "dunnage.dev/revision";

#[derive(Clone)]
pub struct Record {
    secret: Value,
    pub body: Value,
}

/// The objects of a rendered stream, each in the namespace that Helm would put it in.
fn objects_of(cluster: &Cluster, stream: &str, namespace: &str) -> Result<Vec<Value>> {
    let mut objects = yaml::parse_rendered(stream)?;
    place(cluster, &mut objects, namespace);
    Ok(objects)
}

pub fn place(cluster: &Cluster, objects: &mut [Value], namespace: &str) {
    let shipped: Vec<_> =
        objects.iter().filter(|object| object.kind() == kinds::CRD).map(crate::cluster::Kind::of_crd).collect();
    for object in objects.iter_mut().filter(|object| object["metadata"].is_object()) {
        let id = ObjectId::of(object);
        let kind = cluster
            .kind(id.group(), &id.kind)
            .or_else(|| shipped.iter().find(|kind| id.is(&kind.group, &kind.name)).cloned());
        if !kind.map_or(!kinds::is_cluster_scoped(id.group(), &id.kind), |kind| kind.namespaced) {
            object["metadata"].take_key("namespace");
        } else if id.namespace.is_empty() {
            object["metadata"]["namespace"] = namespace.into();
        }
    }
}

pub fn is_hook(object: &Value) -> bool {
    !object.annotation(key::HOOK).is_empty()
}

/// The release of which this Secret is a record.
pub fn release_of(secret: &Meta) -> Option<ReleaseId> {
    let is_record = secret.id.is("", "Secret")
        && secret.label("owner") == "helm"
        && secret.id.name.starts_with("sh.helm.release.v1.");
    is_record.then(|| ReleaseId::new(&secret.id.namespace, secret.label("name")))
}

impl Record {
    /// Every revision, the oldest first.
    pub async fn history(cluster: &Cluster, release: &ReleaseId) -> Result<Vec<Self>> {
        let secrets =
            cluster.list("", "Secret", &release.namespace, &format!("owner=helm,name={}", release.name)).await;
        let secrets = secrets.with_context(|| format!("cannot read the records of the release {release}"))?;
        let mut records = secrets
            .into_iter()
            .filter(|secret| release_of(&Meta::of(secret)).is_some())
            .map(Self::decode)
            .collect::<Result<Vec<_>>>()?;
        records.sort_by_key(Self::revision);
        Ok(records)
    }

    /// The newest revision of each release among these Secrets.
    pub fn newest<'a>(secrets: impl IntoIterator<Item = &'a Meta>) -> std::collections::BTreeMap<ReleaseId, &'a Meta> {
        let mut records: Vec<_> =
            secrets.into_iter().filter_map(|secret| Some((release_of(secret)?, secret))).collect();
        records.sort_by_key(|(_, secret)| secret.label("version").parse::<u64>().ok());
        records.into_iter().collect()
    }

    pub fn decode(mut secret: Value) -> Result<Self> {
        let encoded = secret.take_key("data");
        let decode = || {
            anyhow::Ok(serde_json::from_slice::<Value>(&digest::gunzip(
                &BASE64_STANDARD.decode(BASE64_STANDARD.decode(encoded["release"].text())?)?,
            )?)?)
        };
        let body = decode().ok().filter(Value::is_object);
        let mut body = body.with_context(|| {
            format!("Helm's record in the {} is damaged: restore that Secret, or delete it", ObjectId::of(&secret))
        })?;
        // Helm stores a failure's message whole, and `helm history` shows it. What we write back has no values.
        if let Some(Value::String(description)) = body.pointer_mut("/info/description") {
            *description = crate::object::redact::message(description);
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

    pub async fn mark_failed(&mut self, cluster: &Cluster, cause: &str) -> Result<()> {
        self.body["info"]["status"] = "failed".into();
        self.body["info"]["description"] = cause.into();
        self.store(cluster).await
    }

    pub fn meta(&self) -> Meta {
        Meta::of(&self.secret)
    }

    pub fn revision(&self) -> u64 {
        self.body["version"].as_u64().unwrap_or(0)
    }

    pub fn was_begun_by_us(&self) -> bool {
        self.meta().label(BEGUN_BY_US) == self.revision().to_string()
    }

    pub fn status(&self) -> &str {
        self.body["info"]["status"].text()
    }

    pub fn chart(&self, field: &str) -> &str {
        self.body["chart"]["metadata"][field].text()
    }

    pub fn manifest(&self, cluster: &Cluster) -> Result<Vec<Value>> {
        objects_of(cluster, self.body["manifest"].text(), self.body["namespace"].text())
    }

    /// Each hook's entry, with its object.
    pub fn hooks(&self, cluster: &Cluster) -> Result<Vec<(&Value, Value)>> {
        let mut hooks = Vec::new();
        for hook in self.body["hooks"].list() {
            hooks.extend(
                objects_of(cluster, hook["manifest"].text(), self.body["namespace"].text())?
                    .into_iter()
                    .map(|object| (hook, object)),
            );
        }
        Ok(hooks)
    }

    /// Drops the hooks of a dunnage chart, whose work the commands do themselves.
    pub fn drop_our_hooks(&mut self) {
        if let Some(hooks) = self.body.get_mut("hooks").and_then(Value::as_array_mut) {
            let is_ours = |object: &Value| !object["metadata"]["labels"][key::OUR_HOOK].is_null();
            hooks.retain(|hook| {
                !yaml::parse_rendered(hook["manifest"].text()).is_ok_and(|objects| objects.iter().any(is_ours))
            });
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
    pub fn birth(history: &[Self]) -> Option<Timestamp> {
        let time = |record: &Self, field: &str| record.body["info"][field].text().parse::<Timestamp>().ok();
        let began = time(history.last()?, "first_deployed");
        let first = history
            .iter()
            .find(|record| time(record, "first_deployed") == began && time(record, "last_deployed") == began);
        first.map(|record| record.meta().created).or(Timestamp::from_second(began?.as_second()).ok())
    }
}
