//! Whether the API server would accept a CRD.

use serde_json::Value;

use super::Fault;
use crate::object::{
    crd::Crd,
    json::{Json, child_pointer},
    names,
    schema::Schema,
};

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
const UNSUPPORTED: [&str; 6] = ["$ref", "definitions", "dependencies", "patternProperties", "additionalItems", "id"];

pub fn faults(crd: &Value) -> Vec<Fault> {
    let (crd, mut faults) = (Crd(crd), Vec::new());
    let (group, plural, versions) = (crd.group(), crd.plural(), crd.versions());
    let mut require = |holds: bool, pointer: &str, cause: &str| {
        if !holds {
            faults.push(Fault::new(pointer, cause));
        }
    };
    require(names::is_dns_name(group) && group.contains('.'), "/spec/group", "the group must be a domain with a dot");
    require(names::is_dns_label(plural), "/spec/names/plural", "the plural must be a lower-case name");
    require(names::is_dns_label(&crd.kind().to_lowercase()), "/spec/names/kind", "the kind must be a name");
    require(crd.name() == format!("{plural}.{group}"), "/metadata/name", &format!("the name must be {plural}.{group}"));
    require(matches!(crd.scope(), "Namespaced" | "Cluster"), "/spec/scope", "the scope must be Namespaced or Cluster");
    let stored = versions.iter().filter(|version| version.is_storage()).count();
    require(stored == 1, "/spec/versions", "exactly one version must have `storage: true`");
    for (index, version) in versions.iter().enumerate() {
        let pointer = format!("/spec/versions/{index}");
        if !names::is_dns_label(version.name()) {
            faults.push(Fault::new(&pointer, "a version needs a name such as v1"));
        }
        let (schema, pointer) = (version.schema(), pointer + "/schema/openAPIV3Schema");
        if schema.declared_type() == "object" || schema.preserves_unknown_fields() {
            visit(schema, &pointer, &mut faults);
        } else {
            faults.push(Fault::new(&pointer, "a version needs an openAPIV3Schema of type object"));
        }
    }
    faults
}

fn visit(schema: Schema, pointer: &str, faults: &mut Vec<Fault>) {
    let mut forbid = |found: bool, cause: &str| {
        if found {
            faults.push(Fault::new(pointer, cause));
        }
    };
    let may_be_untyped = schema.is_int_or_string() || schema.preserves_unknown_fields();
    let given = schema.declared_type();
    forbid(given.is_blank() && !may_be_untyped, "a structural schema gives each field a type");
    forbid(
        !given.is_blank() && !TYPES.contains(&given.text()),
        "the type must be one of object, array, string, integer, number and boolean",
    );
    forbid(given == "array" && !schema.items().is_object(), "an array needs one schema as its `items`");
    forbid(schema.has_unique_items(), "`uniqueItems` is forbidden; x-kubernetes-list-type: set says the same");
    let more = schema.additional_properties();
    forbid(
        !schema.properties().is_blank() && !more.is_null() && *more != true,
        "`properties` and `additionalProperties` exclude each other",
    );
    let keyless = schema.list_type() == Some("map") && schema.list_map_keys().is_blank();
    forbid(keyless, "a list of type map needs x-kubernetes-list-map-keys");
    for (keyword, _) in schema.0.entries() {
        if UNSUPPORTED.contains(&keyword.as_str()) {
            forbid(true, &format!("`{keyword}` is not supported in a CRD"));
        }
    }
    for (name, field) in schema.properties().entries() {
        visit(Schema(field), &child_pointer(&format!("{pointer}/properties"), name), faults);
    }
    for (keyword, inner) in [("items", schema.items()), ("additionalProperties", more)] {
        if inner.is_object() {
            visit(Schema(inner), &format!("{pointer}/{keyword}"), faults);
        }
    }
}
