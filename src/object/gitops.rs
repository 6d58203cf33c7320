//! The marks that Argo CD and Flux leave on what they apply.

use serde_json::Value;

use super::{
    json::Json,
    kinds::{ObjectId, key},
    meta::Meta,
};

/// API version and kind.
pub type ControllerKind = (&'static str, &'static str);

pub const APPLICATION: ControllerKind = ("argoproj.io/v1alpha1", "Application");
pub const HELM_RELEASE: ControllerKind = ("helm.toolkit.fluxcd.io/v2", "HelmRelease");
pub const KUSTOMIZATION: ControllerKind = ("kustomize.toolkit.fluxcd.io/v1", "Kustomization");
pub const KINDS: [ControllerKind; 3] = [APPLICATION, HELM_RELEASE, KUSTOMIZATION];

pub fn is_of_kind(id: &ObjectId, (api_version, kind): ControllerKind) -> bool {
    id.is(super::kinds::group_of(api_version), kind)
}

/// Argo CD's mark leaves out the namespace of an Application that is in Argo CD's own.
pub fn is_same(one: &ObjectId, other: &ObjectId) -> bool {
    one.is(other.group(), &other.kind)
        && one.name == other.name
        && one.namespace().zip(other.namespace()).is_none_or(|(one, other)| one == other)
}

/// The Application or Kustomization that says that it applied this very object. Controllers copy marks to what they make.
pub fn applier(object: &Meta) -> Option<ObjectId> {
    let is_by_flux = object.managers.is_empty() || object.managers.iter().any(|it| it.name == "kustomize-controller");
    application(object).or_else(|| in_labels(object, KUSTOMIZATION).filter(|_| is_by_flux))
}

pub fn helm_release(object: &Meta) -> Option<ObjectId> {
    in_labels(object, HELM_RELEASE)
}

fn in_labels(object: &Meta, (api_version, kind): ControllerKind) -> Option<ObjectId> {
    let label = |name: &str| object.label(&format!("{}/{name}", super::kinds::group_of(api_version)));
    Some(ObjectId::new(api_version, kind, Some(label("namespace")?), label("name")?))
}

/// From `[NAMESPACE_]APPLICATION:GROUP/KIND:NAMESPACE/NAME`.
fn application(object: &Meta) -> Option<ObjectId> {
    let (application, rest) = object.annotation(key::ARGO_TRACKING)?.split_once(':')?;
    let (kind, place) = rest.split_once(':')?;
    let (id, (namespace, name)) = (&object.id, place.split_once('/')?);
    let is_about_it = kind.split_once('/') == Some((id.group(), &id.kind))
        && name == id.name
        && id.namespace().is_none_or(|own| own == namespace);
    let (home, application) = application.split_once('_').map_or((None, application), |(home, it)| (Some(home), it));
    is_about_it.then(|| ObjectId::new(APPLICATION.0, APPLICATION.1, home, application))
}

pub fn is_written_by_argo_cd(object: &Meta) -> bool {
    object.managers.iter().any(|manager| manager.name.starts_with("argocd"))
}

/// Argo CD can track by a label of the admin's choice, whose value is the Application's name.
pub fn has_tracking_label(object: &Meta, application: &ObjectId) -> bool {
    let qualified = format!("{}_{}", application.namespace().unwrap_or_default(), application.name);
    is_of_kind(application, APPLICATION)
        && is_written_by_argo_cd(object)
        && object.labels().any(|(_, value)| value == application.name || value == qualified)
}

/// Whether it tells its controller to leave it behind, as Helm's keep policy does.
pub fn asks_to_be_kept(object: &Value) -> bool {
    const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
    let mut options = object.annotation(key::ARGO_SYNC_OPTIONS).split(',').map(str::trim);
    let says_so = options.any(|option| ["Delete=false", "Delete=confirm"].contains(&option))
        || [object.annotation(PRUNE), object["metadata"]["labels"][PRUNE].text()].contains(&"disabled");
    says_so && object.annotation(key::GOES_WITH_RELEASE).is_empty()
}
