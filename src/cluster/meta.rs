//! The metadata of one live object: all that a sweep holds of it. No Secret's data passes through here.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::object::{
    json::{Json, Labels},
    kinds::{ObjectId, key},
};

#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub id: ObjectId,
    pub uid: String,
    pub created: Timestamp,
    /// The resourceVersion, which rises with each write; 0 where it is no number.
    pub version: u64,
    pub deleting: bool,
    labels: Pairs,
    annotations: Pairs,
    pub owners: Vec<Owner>,
    pub finalizers: Vec<String>,
    /// Those who wrote the object itself, and not only a subresource.
    pub authors: Vec<Manager>,
    pub status_authors: Vec<Manager>,
}

/// A map's nodes would be most of a sweep's memory.
type Pairs = Box<[(String, String)]>;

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
    pub name: String,
    pub time: Timestamp,
    subresource: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Wire {
    name: String,
    namespace: String,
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

impl Wire {
    pub(super) fn into_meta(self, api_version: &str, kind: &str) -> Meta {
        let (mut authors, mut status_authors): (Vec<_>, Vec<_>) =
            self.managed_fields.into_iter().partition(|manager| manager.subresource.is_empty());
        status_authors.retain(|manager| manager.subresource == "status");
        authors.shrink_to_fit();
        // Others can be large, and kubectl's holds a copy of a Secret's data.
        let has_meaning = |(key, _): &(String, String)| {
            ["helm.sh/", "dunnage.dev/", "argocd.argoproj.io/tracking-id"].iter().any(|part| key.contains(part))
        };
        Meta {
            id: ObjectId {
                api_version: api_version.into(),
                kind: kind.into(),
                namespace: self.namespace,
                name: self.name,
            },
            uid: self.uid,
            created: self.creation_timestamp.unwrap_or_default(),
            version: self.resource_version.parse().unwrap_or(0),
            deleting: self.deletion_timestamp.is_some(),
            labels: self.labels.into_iter().collect(),
            annotations: self.annotations.into_iter().filter(has_meaning).collect(),
            owners: self.owner_references,
            finalizers: self.finalizers,
            authors,
            status_authors,
        }
    }
}

fn look_up<'a>(pairs: &'a Pairs, wanted: &str) -> &'a str {
    pairs.iter().find(|(key, _)| key == wanted).map_or("", |(_, value)| value)
}

impl Meta {
    pub fn of(object: &Value) -> Self {
        Wire::deserialize(&object["metadata"]).unwrap_or_default().into_meta(object["apiVersion"].text(), object.kind())
    }

    pub fn label(&self, key: &str) -> &str {
        look_up(&self.labels, key)
    }

    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn annotation(&self, key: &str) -> &str {
        look_up(&self.annotations, key)
    }

    /// An empty selector matches nothing.
    pub fn matches(&self, selector: &Labels) -> bool {
        !selector.is_empty() && selector.iter().all(|(key, value)| self.labels().any(|pair| pair == (key, value)))
    }

    /// The namespace and name of the Helm release that its annotations name.
    pub fn release(&self) -> Option<(&str, &str)> {
        Some((self.annotation(key::RELEASE_NAMESPACE), self.annotation(key::RELEASE_NAME)))
            .filter(|(_, name)| !name.is_empty())
    }

    /// Whether its keep policy holds against an uninstall too.
    pub fn asks_to_be_kept(&self) -> bool {
        self.annotation(key::RESOURCE_POLICY) == "keep" && self.annotation(key::GOES_WITH_RELEASE).is_empty()
    }

    /// Whose it is, for a message.
    pub fn holder(&self) -> String {
        self.release()
            .map_or("something outside Helm".into(), |(namespace, name)| format!("the release {namespace}/{name}"))
    }

    /// Helm writes under the name of the program that holds it.
    pub fn written_by_helm(&self) -> bool {
        self.authors.iter().any(|author| author.name.to_lowercase().contains("helm"))
    }
}
