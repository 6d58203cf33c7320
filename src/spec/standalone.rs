//! A struct's schema, the same from any version of schemars.

use serde_json::Value;

use super::schema;
use crate::object::json::{Json, merge};

/// The schema without references.
pub(super) fn standalone(root: &Value) -> Value {
    let mut schema = schema::inline_references(root, root, 0);
    unwrap_all_of(&mut schema);
    schema
}

/// Before 1.0, schemars wraps a reference that has a description or a default beside it.
fn unwrap_all_of(schema: &mut Value) {
    if let [inner] = schema["allOf"].list() {
        let mut inner = inner.clone();
        schema.take_key("allOf");
        merge(&mut inner, schema);
        *schema = inner;
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(unwrap_all_of);
    }
}
