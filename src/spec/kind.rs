//! Kinds, taken from an author's Rust types.

use super::{Operand, Trace};
use crate::object::kinds;

/// The [`Kind`] of a Rust type: one of k8s-openapi's, or one from `#[derive(CustomResource)]`.
///
/// It expands in your crate and reads the type with your own `kube`, so that can be any version from 0.75.
///
/// ```
/// use k8s_openapi::api::apps::v1::Deployment;
/// let _ = dunnage::kind!(Deployment);
/// ```
///
/// A type that is no kind does not compile:
///
/// ```compile_fail,E0277
/// use k8s_openapi::api::apps::v1::DeploymentSpec;
/// let _ = dunnage::kind!(DeploymentSpec);
/// ```
///
/// Nor does a subresource's type. Grant that with [`Rule::subresource`](crate::Rule::subresource).
///
/// ```compile_fail,E0277
/// use k8s_openapi::api::autoscaling::v1::Scale;
/// let _ = dunnage::kind!(Scale);
/// ```
#[macro_export]
macro_rules! kind {
    ($type:ty) => {{
        trait IsNamespacedOrClusterScoped {
            const CLUSTER: bool;
        }
        impl IsNamespacedOrClusterScoped for kube::core::NamespaceResourceScope {
            const CLUSTER: bool = false;
        }
        impl IsNamespacedOrClusterScoped for kube::core::ClusterResourceScope {
            const CLUSTER: bool = true;
        }
        $crate::Kind::__of_type(
            &<$type as kube::Resource>::api_version(&()),
            &<$type as kube::Resource>::kind(&()),
            &<$type as kube::Resource>::plural(&()),
            <<$type as kube::Resource>::Scope as IsNamespacedOrClusterScoped>::CLUSTER,
        )
    }};
}

/// A kind of Kubernetes object. [`kind!`](crate::kind!) gives that of a Rust type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    pub(super) api_version: String,
    pub(super) name: String,
    pub(super) plural: String,
    pub(super) cluster_scoped: bool,
}

impl Kind {
    /// A kind that has no Rust type, such as `("cert-manager.io/v1", "Certificate")`.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        let (api_version, name) = (api_version.into(), kind.into());
        let cluster_scoped = kinds::is_cluster_scoped(kinds::group_of(&api_version), &name);
        Self { plural: kinds::guess_plural(&name), cluster_scoped, api_version, name }
    }

    /// For `kind!` alone.
    #[doc(hidden)]
    pub fn __of_type(api_version: &str, kind: &str, plural: &str, cluster_scoped: bool) -> Self {
        Self { api_version: api_version.into(), name: kind.into(), plural: plural.into(), cluster_scoped }
    }

    /// The plural, where it is irregular.
    #[must_use]
    pub fn resource(self, plural: impl Into<String>) -> Self {
        Self { plural: plural.into(), ..self }
    }

    /// For a cluster-scoped kind that is not built into Kubernetes.
    #[must_use]
    pub fn cluster_scoped(self) -> Self {
        Self { cluster_scoped: true, ..self }
    }

    /// The objects of this kind that carry a label which only the operator sets.
    #[track_caller]
    pub fn label(self, key: impl Into<String>, value: impl Into<String>) -> Operand {
        Operand::from(self).label(key, value)
    }

    /// The one object of this kind with this name, in the operator's own namespace or cluster-scoped.
    #[track_caller]
    pub fn name(self, name: impl Into<String>) -> Operand {
        Operand::from(self).name(name)
    }

    pub(super) fn of_operand(operand: &Operand) -> Self {
        let guessed = Self::new(&operand.api_version, &operand.kind);
        Self {
            plural: operand.resource.clone().unwrap_or(guessed.plural),
            cluster_scoped: operand.cluster_scoped || guessed.cluster_scoped,
            ..guessed
        }
    }

    pub(super) fn group(&self) -> &str {
        kinds::group_of(&self.api_version)
    }

    pub(super) fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// The name of its CRD, if it has one.
    pub(super) fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group())
    }
}

impl From<Kind> for Operand {
    #[track_caller]
    fn from(kind: Kind) -> Self {
        let resource = Some(kind.plural).filter(|plural| *plural != kinds::guess_plural(&kind.name));
        let (cluster_scoped, trace) = (kind.cluster_scoped, Trace::here());
        Self { api_version: kind.api_version, kind: kind.name, resource, cluster_scoped, trace, ..Self::default() }
    }
}
