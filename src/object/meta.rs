//! The metadata of one live object: all that a sweep holds of it. No Secret's data passes through here.

use std::{collections::BTreeMap, sync::Arc};

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{
    Deserialize,
    de::{IgnoredAny, value::MapDeserializer},
};
use serde_json::Value;

use super::{
    json::{Json, Labels},
    kinds,
    kinds::{ObjectId, key},
    release::ReleaseId,
};

/// It is read from `metadata`, which lacks the API version and the kind: [`Meta::of_kind`] adds those.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct Meta {
    pub id: ObjectId,
    pub generate_name: Option<Box<str>>,
    pub uid: String,
    pub created: Timestamp,
    /// The resourceVersion, which rises with each write, where it is a number.
    pub version: Option<u64>,
    pub deleting: bool,
    pub deleting_since: Option<Box<Timestamp>>,
    labels: Pairs,
    annotations: Pairs,
    pub owners: Box<[Owner]>,
    pub finalizers: Box<[String]>,
    /// The field managers of the object itself, and not only a subresource.
    pub managers: Box<[Manager]>,
    pub status_managers: Box<[Manager]>,
}

/// A map's nodes would be most of a sweep's memory.
type Pairs = Arc<[(CompactString, CompactString)]>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Manager {
    #[serde(rename = "manager")]
    pub name: CompactString,
    pub time: Timestamp,
    subresource: Subresource,
    #[serde(rename = "fieldsV1")]
    pub fields: Fields,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
enum Subresource {
    #[default]
    #[serde(rename = "")]
    None,
    #[serde(rename = "status")]
    Status,
    #[serde(other)]
    Other,
}

/// Which parts of an object a field manager wrote.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Option<Part>>")]
pub struct Fields {
    /// Anything but metadata and status.
    pub content: bool,
    pub status: bool,
    /// Boxed, since few have any.
    finalizers: Option<Box<Finalizers>>,
}

/// One top-level field of `fieldsV1`.
#[derive(Deserialize)]
struct Part {
    #[serde(rename = "f:finalizers")]
    finalizers: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Clone, Debug)]
struct Finalizers(Box<[String]>);

impl From<BTreeMap<String, Option<Part>>> for Fields {
    fn from(mut top: BTreeMap<String, Option<Part>>) -> Self {
        let content = top.keys().any(|field| !["f:metadata", "f:status"].contains(&field.as_str()));
        let keys = top.remove("f:metadata").flatten().and_then(|metadata| metadata.finalizers);
        let name = |key: String| serde_json::from_str(key.strip_prefix("v:")?).ok();
        let finalizers = keys.map(|keys| Box::new(Finalizers(keys.into_keys().filter_map(name).collect())));
        Self { content, status: top.contains_key("f:status"), finalizers }
    }
}

impl Fields {
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.as_ref().is_some_and(|finalizers| finalizers.0.iter().any(|own| own == name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    name: CompactString,
    generate_name: Option<Box<str>>,
    namespace: Option<CompactString>,
    uid: String,
    resource_version: String,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    labels: Labels,
    annotations: Labels,
    owner_references: Vec<Owner>,
    finalizers: Vec<String>,
    managed_fields: Vec<Manager>,
}

impl From<Wire> for Meta {
    fn from(wire: Wire) -> Self {
        let (managers, mut status_managers): (Vec<_>, Vec<_>) =
            wire.managed_fields.into_iter().partition(|manager| manager.subresource == Subresource::None);
        status_managers.retain(|manager| manager.subresource == Subresource::Status);
        // Others can be large, and kubectl's holds a copy of a Secret's data.
        let has_meaning = |(key, _): &(String, String)| {
            ["helm.sh/", "dunnage.dev/", key::ARGO_TRACKING].iter().any(|part| key.contains(part))
        };
        let namespace = wire.namespace.filter(|namespace| !namespace.is_empty());
        Self {
            id: ObjectId { namespace, name: wire.name, ..ObjectId::default() },
            generate_name: wire.generate_name,
            uid: wire.uid,
            created: wire.creation_timestamp.unwrap_or_default(),
            version: wire.resource_version.parse().ok(),
            deleting: wire.deletion_timestamp.is_some(),
            deleting_since: wire.deletion_timestamp.map(Box::new),
            labels: pairs(wire.labels.into_iter()),
            annotations: pairs(wire.annotations.into_iter().filter(has_meaning)),
            owners: exact(wire.owner_references),
            finalizers: exact(wire.finalizers),
            managers: exact(managers),
            status_managers: exact(status_managers),
        }
    }
}

fn pairs(entries: impl Iterator<Item = (String, String)>) -> Pairs {
    let pairs: Vec<_> = entries.map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect();
    // The default takes no memory.
    if pairs.is_empty() { Pairs::default() } else { pairs.into() }
}

/// A new block of just that size. Shrinking the old one would leave a gap beside each object.
fn exact<T>(mut items: Vec<T>) -> Box<[T]> {
    let mut exact = Vec::with_capacity(items.len());
    exact.append(&mut items);
    exact.into()
}

fn look_up<'a>(pairs: &'a Pairs, wanted: &str) -> Option<&'a str> {
    pairs.iter().find(|(key, _)| **key == *wanted).map(|(_, value)| &**value)
}

impl Owner {
    pub fn group(&self) -> &str {
        kinds::group_of(&self.api_version)
    }
}

impl Meta {
    /// Of a rendered object too, in which a template may have left any field or label null.
    pub fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let is_plain =
            |(key, value): &(&String, &Value)| !value.is_null() && !["labels", "annotations"].contains(&key.as_str());
        let fields =
            MapDeserializer::new(metadata.entries().filter(is_plain).map(|(key, value)| (key.as_str(), value)));
        let wire = Wire::deserialize(fields).unwrap_or_default();
        let wire = Wire { labels: metadata["labels"].labels(), annotations: metadata["annotations"].labels(), ..wire };
        Self::from(wire).of_kind(object["apiVersion"].text(), object.kind())
    }

    pub fn of_kind(mut self, api_version: &str, kind: &str) -> Self {
        (self.id.api_version, self.id.kind) = (api_version.into(), kind.into());
        self
    }

    /// Neighbours in a list, such as the pods of one workload, often have the same labels.
    pub fn share_labels_with(&mut self, other: &Self) {
        if self.labels == other.labels {
            self.labels = other.labels.clone();
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        look_up(&self.labels, key)
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        look_up(&self.annotations, key)
    }

    /// An empty selector matches nothing.
    pub fn matches(&self, selector: &Labels) -> bool {
        !selector.is_empty() && selector.iter().all(|(key, value)| self.labels().any(|pair| pair == (key, value)))
    }

    /// The Helm release that its annotations name.
    pub fn release(&self) -> Option<ReleaseId> {
        let name = self.annotation(key::RELEASE_NAME).filter(|name| !name.is_empty())?;
        Some(ReleaseId::new(self.annotation(key::RELEASE_NAMESPACE).unwrap_or_default(), name))
    }

    /// The Helm release of which this is a record.
    pub fn record_of(&self) -> Option<ReleaseId> {
        let is_record = self.id.is("", "Secret")
            && self.label("owner") == Some("helm")
            && self.id.name.starts_with("sh.helm.release.v1.");
        let release = ReleaseId::new(self.id.namespace().filter(|_| is_record)?, self.label("name")?);
        Some(release)
    }

    /// Whether dunnage created it for this release, beside what the installer did.
    pub fn is_created_for(&self, release: &ReleaseId) -> bool {
        self.annotation(key::CREATED_FOR).is_some_and(|named| named == release.to_string())
    }

    /// Whether its keep policy holds against an uninstall too.
    pub fn asks_to_be_kept(&self) -> bool {
        let says_keep = |policy: &str| policy.trim().eq_ignore_ascii_case("keep");
        self.annotation(key::RESOURCE_POLICY).is_some_and(says_keep)
            && self.annotation(key::GOES_WITH_RELEASE).is_none()
    }

    /// Whose it is, for a message.
    pub fn holder(&self) -> String {
        self.release().map_or("something outside Helm".into(), |release| format!("the release {release}"))
    }

    /// Helm writes under the name of the program that holds it.
    pub fn written_by_helm(&self) -> bool {
        self.managers.iter().any(|manager| manager.name.to_lowercase().contains("helm"))
    }
}
