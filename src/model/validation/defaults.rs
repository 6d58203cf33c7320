//! Whether a default fits the schema that gives it.

use std::collections::HashSet;

use super::{Node, position::Position, resource};
use crate::object::{
    json::{Json, dotted},
    schema::Schema,
};

/// The schemas whose defaults were found to fit, without their descriptions.
#[derive(Default)]
pub struct Known(HashSet<String>);

impl Known {
    pub(super) fn check(&mut self, schema: Schema, position: Position, node: &mut Node) {
        // The server does not look at the defaults inside a map's values.
        if schema.default().is_null() || position.is_in_map {
            return;
        }
        let mut essence = schema.0.clone();
        essence.take_key("description");
        let key = format!("{} {} {essence}", position.is_root, position.is_in_metadata);
        if self.0.contains(&key) {
            return;
        }
        let faults = resource::faults_of_default(Schema(&essence), position);
        for fault in &faults {
            let place =
                if fault.pointer.is_empty() { String::new() } else { format!(" at `{}`", dotted(&fault.pointer)) };
            node.add("default", &format!("the default does not fit{place}: {}", fault.cause));
        }
        if faults.is_empty() {
            self.0.insert(key);
        }
    }
}
