//! The rules for `x-kubernetes-list-type` and `x-kubernetes-map-type`, which tell a server-side apply how to merge.

use std::collections::HashSet;

use serde_json::Value;

use super::{Fault, Node, are_distinct};
use crate::object::{
    json::{Json, child_pointer},
    schema::Schema,
};

pub(super) fn check(schema: Schema, node: &mut Node) {
    if let Some(map_type) = schema.map_type() {
        let field = "x-kubernetes-map-type";
        node.require(schema.declared_type() == "object", field, "only an object has a map type");
        node.require(matches!(map_type, "atomic" | "granular"), field, "the map type must be atomic or granular");
    }
    let (has_keys, field) = (!schema.list_map_keys().is_blank(), "x-kubernetes-list-type");
    node.forbid(has_keys && schema.list_type() != Some("map"), "", "list keys need x-kubernetes-list-type: map");
    let Some(list_type) = schema.list_type() else { return };
    let items = Schema(schema.items());
    node.require(schema.declared_type() == "array", field, "only an array has a list type");
    node.forbid(
        list_type != "atomic" && items.is_nullable(),
        "items",
        "the items of a set or a keyed list cannot be nullable",
    );
    match list_type {
        "atomic" => {}
        "set" => {
            let is_merged = match items.declared_type().text() {
                "array" => items.list_type().is_some_and(|inner| inner != "atomic"),
                "object" => items.map_type() != Some("atomic"),
                _ => false,
            };
            node.forbid(is_merged, "items", "the items of a set must be scalars, or have the map or list type atomic");
        }
        "map" if !has_keys => node.add("", "a list of type map needs x-kubernetes-list-map-keys"),
        "map" if items.declared_type() != "object" => {
            node.add("items", "the items of a list of type map must be objects")
        }
        "map" => check_keys(schema, items, node),
        _ => node.add(field, "the list type must be atomic, set or map"),
    }
}

fn check_keys(list: Schema, items: Schema, node: &mut Node) {
    let field = "x-kubernetes-list-map-keys";
    node.require(are_distinct(list.list_map_keys().texts()), field, "a list key is given twice");
    for name in list.list_map_keys().texts() {
        let fault = match items.property(name) {
            None => "must be a field of the items",
            Some(key) if matches!(key.declared_type().text(), "array" | "object") => "must be a scalar",
            Some(key) if key.is_nullable() => "cannot be nullable",
            Some(key) if key.default().is_null() && !items.required().contains(&name) => {
                "must be required or have a default"
            }
            Some(_) => continue,
        };
        node.add(field, &format!("the list key `{name}` {fault}"));
    }
}

/// The items of a value's sets and keyed lists that repeat an earlier one.
pub(super) fn find_duplicates(value: &Value, schema: Schema, pointer: &str, faults: &mut Vec<Fault>) {
    let mut seen = HashSet::new();
    for (index, item) in value.list().iter().enumerate() {
        let pointer = &format!("{pointer}/{index}");
        let is_new = match schema.list_type() {
            Some("set") => seen.insert(vec![item]),
            Some("map") => seen.insert(schema.list_map_keys().texts().map(|key| &item[key]).collect()),
            _ => true,
        };
        Node { pointer, faults }.require(is_new, "", "the list has this item, or its key, twice");
        find_duplicates(item, Schema(schema.items()), pointer, faults);
    }
    for (name, field) in value.entries() {
        let inner = schema.property(name).unwrap_or(Schema(schema.additional_properties()));
        if inner.0.is_object() {
            find_duplicates(field, inner, &child_pointer(pointer, name), faults);
        }
    }
}
