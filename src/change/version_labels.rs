//! The labels and annotations that every new version changes on every object, and that would bury its real changes.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{json::Json, kinds::key};

const NAMES: [&str; 5] = ["app.kubernetes.io/version", "helm.sh/chart", "chart", key::VERSION, key::DIGEST];

/// What was taken out of one object's diff.
#[derive(Clone, Debug, Default)]
pub struct Folded {
    pub names: BTreeSet<&'static str>,
    /// Whether one is on a pod template, where any change replaces the pods.
    pub replaces_pods: bool,
}

/// Gives `after` the version labels of `before`, where both have them.
pub fn fold(before: &Value, after: &mut Value) -> Folded {
    let mut folded = Folded::default();
    for holder in ["", "/spec/template", "/spec/jobTemplate", "/spec/jobTemplate/spec/template"] {
        for field in ["labels", "annotations"] {
            let pointer = format!("{holder}/metadata/{field}");
            let Some((old, new)) = before.pointer(&pointer).zip(after.pointer_mut(&pointer)) else { continue };
            for name in NAMES {
                if let Some((old, new)) = old.get(name).zip(new.get_mut(name)).filter(|(old, new)| *old != &**new) {
                    *new = old.clone();
                    folded.names.insert(name);
                    folded.replaces_pods |= holder == "/spec/template" && before["apiVersion"].text() == "apps/v1";
                }
            }
        }
    }
    folded
}
