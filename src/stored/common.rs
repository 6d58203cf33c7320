//! What several formats have.

use serde::{Deserialize, Serialize};

use crate::{
    model::{Operand, OperandScope},
    object::{json::Labels, kinds::ObjectId, release::ReleaseId},
    ownership::CrdUse,
    spec::OnUninstall,
};

/// What installs a release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    #[default]
    Helm,
    /// OLM v0.
    Olm,
    OlmV1,
    /// kubectl, kustomize, Argo CD, or a Kustomization of Flux's.
    Manifests,
}

/// Defines a stored enum of words, and its conversions to and from the enum that the code uses.
macro_rules! words {
    ($stored:ident for $own:ident { $($word:literal = $variant:ident),+ }) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        pub enum $stored {
            $(#[serde(rename = $word)] $variant),+
        }

        impl From<$own> for $stored {
            fn from(own: $own) -> Self {
                match own { $($own::$variant => Self::$variant),+ }
            }
        }

        impl From<$stored> for $own {
            fn from(stored: $stored) -> Self {
                match stored { $($stored::$variant => Self::$variant),+ }
            }
        }
    };
}
pub(super) use words;

words!(StoredOnUninstall for OnUninstall { "delete" = Delete, "keep" = Keep, "block" = Block });
words!(StoredScope for OperandScope { "watched" = Watched, "own" = Own, "cluster" = Cluster });

pub fn convert<T: Into<U>, U, C: FromIterator<U>>(items: impl IntoIterator<Item = T>) -> C {
    items.into_iter().map(Into::into).collect()
}

/// The formats write an empty string for none.
pub fn unless_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredRelease {
    pub namespace: String,
    pub name: String,
}

impl From<ReleaseId> for StoredRelease {
    fn from(ReleaseId { namespace, name }: ReleaseId) -> Self {
        Self { namespace, name }
    }
}

impl From<StoredRelease> for ReleaseId {
    fn from(StoredRelease { namespace, name }: StoredRelease) -> Self {
        Self { namespace, name }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredId {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
}

impl From<ObjectId> for StoredId {
    fn from(ObjectId { api_version, kind, namespace, name }: ObjectId) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.unwrap_or_default().into(),
            name: name.into(),
        }
    }
}

impl From<StoredId> for ObjectId {
    fn from(StoredId { api_version, kind, namespace, name }: StoredId) -> Self {
        Self::new(&api_version, &kind, unless_empty(namespace).as_deref(), &name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredCrdUse {
    crd: String,
    /// A bundle's annotation has none.
    #[serde(default)]
    skipped: bool,
    on_uninstall: StoredOnUninstall,
    order: i32,
    finalizers: Vec<String>,
}

impl From<CrdUse> for StoredCrdUse {
    fn from(CrdUse { name, skipped, on_uninstall, order, finalizers }: CrdUse) -> Self {
        Self { crd: name, skipped, on_uninstall: on_uninstall.into(), order, finalizers }
    }
}

impl From<StoredCrdUse> for CrdUse {
    fn from(StoredCrdUse { crd, skipped, on_uninstall, order, finalizers }: StoredCrdUse) -> Self {
        Self { name: crd, skipped, on_uninstall: on_uninstall.into(), order, finalizers }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredOperand {
    group: String,
    plural: String,
    scope: StoredScope,
    labels: Labels,
    name: Option<String>,
}

impl From<Operand> for StoredOperand {
    fn from(Operand { group, plural, scope, labels, name }: Operand) -> Self {
        Self { group, plural, scope: scope.into(), labels, name }
    }
}

impl From<StoredOperand> for Operand {
    fn from(StoredOperand { group, plural, scope, labels, name }: StoredOperand) -> Self {
        Self { group, plural, scope: scope.into(), labels, name }
    }
}
