//! Where a schema stands in a CRD, which some of the API server's rules depend on.

use crate::object::schema::Schema;

/// The fields that every resource has, with their types.
pub const RESOURCE_FIELDS: [(&str, &str); 3] = [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")];

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub is_root: bool,
    /// Under a resource's `apiVersion`, `kind` or `metadata`.
    pub is_in_metadata: bool,
    pub is_in_list: bool,
    pub is_in_map: bool,
    pub forbids_defaults: bool,
    /// Under a list without keys, where an update cannot tell which old item a new one continues.
    pub lacks_old_value: bool,
}

impl Position {
    pub fn root() -> Self {
        Self { is_root: true, ..Self::default() }
    }

    pub fn of_field(self, parent: Schema, name: &str) -> Self {
        let is_metadata =
            (self.is_root || parent.is_embedded_resource()) && RESOURCE_FIELDS.iter().any(|(field, _)| *field == name);
        Self {
            is_root: false,
            is_in_metadata: self.is_in_metadata || is_metadata,
            forbids_defaults: self.forbids_defaults || (is_metadata && self.is_root),
            ..self
        }
    }

    pub fn of_items(self, list: Schema) -> Self {
        Self {
            is_root: false,
            is_in_list: true,
            lacks_old_value: self.lacks_old_value || list.list_type() != Some("map"),
            ..self
        }
    }

    pub fn of_values(self) -> Self {
        Self { is_root: false, is_in_map: true, forbids_defaults: self.forbids_defaults || self.is_in_metadata, ..self }
    }
}
