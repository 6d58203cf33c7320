//! What every object has.

use serde_json::Value;

use super::{json::Json, view::view};

view! {
    /// Any Kubernetes object.
    Object<'a> {
        api_version: &'a str = "apiVersion";
        metadata: &'a Value = "metadata";
        namespace: Option<&'a str> = "metadata" / "namespace";
        labels: &'a Value = "metadata" / "labels";
        annotations: &'a Value = "metadata" / "annotations";
        spec: &'a Value = "spec";
    }
}

impl<'a> Object<'a> {
    pub fn label(self, key: &str) -> Option<&'a str> {
        self.labels()[key].as_str()
    }

    /// Whether the field is there at all, even if it is empty.
    pub fn has_namespace_field(self) -> bool {
        !self.metadata()["namespace"].is_null()
    }
}

/// Gives what the field held.
pub fn take_namespace(object: &mut Value) -> Value {
    object["metadata"].take_key("namespace")
}
