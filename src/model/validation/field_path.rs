//! The simple JSON paths of `selectableFields` and of a CEL rule's `fieldPath`: `.a.b` or `.a['b.c']`.

use crate::object::{json::Json, schema::Schema};

/// The schema of the field that `path` names.
pub fn follow<'a>(mut schema: Schema<'a>, mut path: &str) -> Option<Schema<'a>> {
    while !path.is_empty() {
        let name;
        (name, path) = match path.strip_prefix('.') {
            Some(rest) => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
            None => path.strip_prefix("['")?.split_once("']")?,
        };
        schema = match schema.additional_properties() {
            _ if !schema.properties().is_blank() => schema.property(&name.replace("\\'", "'"))?,
            values if values.is_null() || name.is_empty() => return None,
            values => Schema(values),
        };
    }
    Some(schema)
}
