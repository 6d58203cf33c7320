//! Turns the few objects that are read whole into what a snapshot holds of them.

use serde_json::Value;

use crate::{
    change::others,
    object::{
        crd::{Crd, Version},
        json::Json,
        kinds,
        kinds::{ObjectId, key},
        meta::Meta,
        olm,
        rbac::subjects_of,
        tracking,
        webhook::ClientConfig,
        workload::Workload,
    },
    ownership::{Conversion, Need, Reference, Snapshot},
};

/// Group, kind and label selector of what is read whole.
pub const KINDS: [(&str, &str, Option<&str>); 15] = [
    (tracking::GROUP, tracking::POLICY, None),
    (tracking::GROUP, tracking::BINDING, None),
    ("", "PersistentVolume", None),
    ("admissionregistration.k8s.io", kinds::WEBHOOK_CONFIGURATIONS[0], None),
    ("admissionregistration.k8s.io", kinds::WEBHOOK_CONFIGURATIONS[1], None),
    ("apiregistration.k8s.io", "APIService", Some("!kube-aggregator.kubernetes.io/automanaged")),
    ("coordination.k8s.io", "Lease", None),
    (kinds::RBAC, "RoleBinding", None),
    (kinds::RBAC, "ClusterRoleBinding", None),
    ("apps", "Deployment", None),
    ("apps", "StatefulSet", None),
    ("apps", "DaemonSet", None),
    ("", "ConfigMap", Some(key::MARKER)),
    (olm::GROUP, "Subscription", None),
    (olm::GROUP, olm::CSV, Some(olm::ORIGINALS)),
];

pub fn add(snapshot: &mut Snapshot, object: &Value) {
    snapshot.workloads.extend(Workload::of(object).map(|workload| (object.uid().to_owned(), workload)));
    snapshot.references.extend(reference(object).map(|reference| (object.uid().to_owned(), reference)));
    snapshot.conversions.extend(conversion(object).map(|conversion| (object.name().to_owned(), conversion)));
    snapshot.usages.extend(others::usage(object));
    snapshot.needs.extend(needs(object));
    snapshot.rbac.add(object);
    let uid = object.uid().to_owned();
    match object.kind() {
        tracking::POLICY => drop(snapshot.policies.insert(object.name().into(), (uid, tracking::Scope::of(object)))),
        tracking::BINDING if object["spec"]["policyName"] == object.name() => {
            snapshot.policy_bindings.insert(object.name().into(), uid);
        }
        _ => {}
    }
}

/// Whether a role could show a controller. Kubernetes's own `admin` and `edit` gather rules for people, and show none.
pub fn may_show_controller(role: &Value) -> bool {
    Meta::of(role).label("kubernetes.io/bootstrapping").is_none()
}

fn reference(object: &Value) -> Option<Reference> {
    let webhook = |webhook: &Value| {
        (webhook["name"].text().to_owned(), ObjectId::of_backend(ClientConfig(&webhook["clientConfig"])))
    };
    match object.kind() {
        kind if kinds::WEBHOOK_CONFIGURATIONS.contains(&kind) => {
            Some(Reference::Webhooks(object["webhooks"].list().iter().map(webhook).collect()))
        }
        "APIService" => ObjectId::of_backend(ClientConfig(&object["spec"])).map(Reference::Backend),
        "PersistentVolume" => Some(Reference::Claim {
            uid: object["spec"]["claimRef"]["uid"].as_str()?.into(),
            is_retained: object["spec"]["persistentVolumeReclaimPolicy"] != "Delete",
        }),
        "Lease" => Some(Reference::Holder(object["spec"]["holderIdentity"].as_str()?.into())),
        _ => subjects_of(object).map(Reference::Subjects),
    }
}

fn conversion(crd: &Value) -> Option<Conversion> {
    let service = ObjectId::of_backend(Crd(crd).conversion().client()).filter(|_| crd.kind() == kinds::CRD)?;
    Some(Conversion {
        service,
        storage_version: Crd(crd).storage_version().map(Version::name).unwrap_or_default().into(),
    })
}

/// An operator under OLM needs its namespace's OperatorGroup, and its Subscription needs its CatalogSource.
fn needs(object: &Value) -> Vec<Need> {
    let user = ObjectId::of(object);
    let Some(namespace) = user.namespace().filter(|_| user.group() == olm::GROUP) else { return Vec::new() };
    let need = |kind, namespace: &str, name: Option<&str>| Need {
        user: user.clone(),
        kind,
        namespace: namespace.into(),
        name: name.map(str::to_owned),
    };
    let (group, spec) = (need("OperatorGroup", namespace, None), &object["spec"]);
    match user.kind.as_str() {
        "Subscription" => {
            vec![group, need("CatalogSource", spec["sourceNamespace"].text(), Some(spec["source"].text()))]
        }
        olm::CSV => vec![group],
        _ => Vec::new(),
    }
}
