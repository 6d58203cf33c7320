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
        uid: Option<&'a str> = "metadata" / "uid";
        resource_version: Option<&'a str> = "metadata" / "resourceVersion";
        generation: Option<u64> = "metadata" / "generation";
        deleted_at: Option<&'a str> = "metadata" / "deletionTimestamp";
        managed_fields: Vec<ManagedFields<'a>> = "metadata" / "managedFields";
        spec: &'a Value = "spec";
    }

    ManagedFields<'a> {
        manager: &'a str = "manager";
        operation: &'a str = "operation";
        subresource: Option<&'a str> = "subresource";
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
