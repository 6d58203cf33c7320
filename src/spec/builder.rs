//! The builder methods that only store their argument.

use serde_json::Value;

use crate::object::json::Json;

/// Declares consuming builder methods, each of which notes its caller in the struct's `trace`.
///
/// `set` replaces a field, `some` fills an optional one, `add` appends to a list, and `entry` inserts into a map.
/// `switch` names a boolean chart value. `grant` adds a rule, to `cluster_rules` if its kind is cluster-scoped.
macro_rules! builder {
    ($($(#[$doc:meta])* $how:ident $method:ident($field:ident $(: $type:ty)?);)*) => {
        $(builder!(@$how $(#[$doc])* $method $field $($type)?);)*
    };
    (@set $(#[$doc:meta])* $method:ident $field:ident $type:ty) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, value: $type) -> Self {
            self.trace.mark_field(stringify!($field), "");
            self.$field = value.into();
            self
        }
    };
    (@some $(#[$doc:meta])* $method:ident $field:ident $type:ty) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, value: $type) -> Self {
            self.trace.mark_field(stringify!($field), "");
            self.$field = Some(value.into());
            self
        }
    };
    (@add $(#[$doc:meta])* $method:ident $field:ident $type:ty) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, value: $type) -> Self {
            self.trace.mark_field(stringify!($field), &format!("/{}", self.$field.len()));
            self.$field.push(value.into());
            self
        }
    };
    (@entry $(#[$doc:meta])* $method:ident $field:ident) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
            let key = key.into();
            self.trace.mark_field(stringify!($field), &$crate::object::json::child_pointer("", &key));
            self.$field.insert(key, value.into());
            self
        }
    };
    (@switch $(#[$doc:meta])* $method:ident $field:ident) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, value: impl $crate::spec::ValueName<bool>) -> Self {
            self.trace.mark_field(stringify!($field), "");
            self.$field = Some(value.into_name());
            self
        }
    };
    (@grant $(#[$doc:meta])* $method:ident $field:ident) => {
        $(#[$doc])* #[must_use] #[track_caller]
        pub fn $method(mut self, rule: Rule) -> Self {
            if rule.cluster_scoped {
                return self.cluster_rule(rule);
            }
            self.$field.push(rule);
            self
        }
    };
}
pub(super) use builder;

/// A typed struct writes its mandatory fields even at their defaults, where they would hide or contradict ours.
pub(super) fn without_unset(mut given: Value, fields: &[&str]) -> Value {
    for field in fields {
        if given[field].is_blank() {
            given.take_key(field);
        }
    }
    given
}

/// k8s-openapi writes fields by the alphabet, which would bury each container's name in the generated files.
pub(super) fn with_names_first(mut pod: Value) -> Value {
    for list in ["initContainers", "containers"] {
        for container in pod.list_mut(list).iter_mut().filter_map(Value::as_object_mut) {
            for field in ["image", "name"] {
                if let Some(given) = container.shift_remove(field) {
                    container.shift_insert(0, field.to_owned(), given);
                }
            }
        }
    }
    pod
}
