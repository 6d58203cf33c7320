//! Deletes whatever has come since a listing, with kubectl alone, so that a run does not depend on the one before.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, time::Duration};

use super::listing::{Listing, Object};
use crate::support::{Sandbox, eventually};

const DELETE: &str = "delete --wait=false --ignore-not-found --force";
const STRIP_FINALIZERS: &str = r#"patch --type=merge -p {"metadata":{"finalizers":null}}"#;

fn kubectl(sandbox: &Sandbox, command: &str, objects: &[&Object], applies: fn(&Object) -> bool) {
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    for object in objects.iter().filter(|object| applies(object)) {
        namespaces.entry(&object.namespace).or_default().push(object.argument());
    }
    for (namespace, arguments) in namespaces {
        sandbox.run(&format!("kubectl {command} --namespace={namespace} {}", arguments.join(" ")));
    }
}

/// Without its server, it would hold up other deletions.
fn intercepts(object: &Object) -> bool {
    object.kind == "APIService" || object.kind.ends_with("WebhookConfiguration")
}

/// Stripping a CRD's finalizer would leave its resources in etcd, to come back with the next install.
fn is_stuck(object: &Object) -> bool {
    object.is_being_deleted && !["CustomResourceDefinition", "Namespace"].contains(&object.kind.as_str())
}

pub fn restore(sandbox: &Sandbox, before: &Listing) {
    let is_new = |uid: &String| before.get(uid).is_none();
    eventually("the cluster is as it was", || {
        let now = Listing::of(sandbox);
        // What has an old owner would only be made again.
        let new: Vec<_> = now.objects().filter(|each| is_new(&each.uid) && each.owners.iter().all(is_new)).collect();
        if !new.is_empty() {
            kubectl(sandbox, DELETE, &new, intercepts);
            kubectl(sandbox, STRIP_FINALIZERS, &new, is_stuck);
            kubectl(sandbox, DELETE, &new, |object| !object.is_being_deleted);
            std::thread::sleep(Duration::from_secs(1));
        }
        new.is_empty()
    });
}

/// Restores the cluster when dropped.
pub struct Restorer<'a>(&'a Sandbox, Listing);

impl<'a> Restorer<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self(sandbox, Listing::settled(sandbox))
    }
}

impl Drop for Restorer<'_> {
    fn drop(&mut self) {
        // A second panic would abort the other tests.
        let restored = std::panic::catch_unwind(AssertUnwindSafe(|| restore(self.0, &self.1)));
        assert!(restored.is_ok() || std::thread::panicking());
    }
}
