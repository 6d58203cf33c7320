//! Whether the API server would accept a CRD.

use serde_json::Value;

use super::Fault;
use crate::object::{
    json::{Json, child_pointer},
    names,
};

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
const UNSUPPORTED: [&str; 6] = ["$ref", "definitions", "dependencies", "patternProperties", "additionalItems", "id"];

pub fn faults(crd: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    let spec = &crd["spec"];
    let (group, plural, kind) = (spec["group"].text(), spec["names"]["plural"].text(), spec["names"]["kind"].text());
    let versions = spec["versions"].list();
    let mut require =
        |holds: bool, pointer: &str, cause: &str| faults.extend((!holds).then(|| Fault::new(pointer, cause)));
    require(names::is_dns_name(group) && group.contains('.'), "/spec/group", "the group must be a domain with a dot");
    require(names::is_dns_label(plural), "/spec/names/plural", "the plural must be a lower-case name");
    require(names::is_dns_label(&kind.to_lowercase()), "/spec/names/kind", "the kind must be a name");
    require(crd.name() == format!("{plural}.{group}"), "/metadata/name", &format!("the name must be {plural}.{group}"));
    require(
        ["Namespaced", "Cluster"].contains(&spec["scope"].text()),
        "/spec/scope",
        "the scope must be Namespaced or Cluster",
    );
    let stored = versions.iter().filter(|version| version["storage"] == true).count();
    require(stored == 1, "/spec/versions", "exactly one version must have `storage: true`");
    for (index, version) in versions.iter().enumerate() {
        let pointer = format!("/spec/versions/{index}");
        if !names::is_dns_label(version["name"].text()) {
            faults.push(Fault::new(&pointer, "a version needs a name such as v1"));
        }
        let (schema, pointer) = (&version["schema"]["openAPIV3Schema"], pointer + "/schema/openAPIV3Schema");
        if schema["type"] == "object" || schema["x-kubernetes-preserve-unknown-fields"] == true {
            visit(schema, &pointer, &mut faults);
        } else {
            faults.push(Fault::new(&pointer, "a version needs an openAPIV3Schema of type object"));
        }
    }
    faults
}

fn visit(schema: &Value, pointer: &str, faults: &mut Vec<Fault>) {
    let mut forbid = |found: bool, cause: &str| faults.extend(found.then(|| Fault::new(pointer, cause)));
    let may_be_untyped =
        schema["x-kubernetes-int-or-string"] == true || schema["x-kubernetes-preserve-unknown-fields"] == true;
    let given = &schema["type"];
    forbid(given.is_blank() && !may_be_untyped, "a structural schema gives each field a type");
    forbid(
        !given.is_blank() && !TYPES.contains(&given.text()),
        "the type must be one of object, array, string, integer, number and boolean",
    );
    forbid(given == "array" && !schema["items"].is_object(), "an array needs one schema as its `items`");
    forbid(schema["uniqueItems"] == true, "`uniqueItems` is forbidden; x-kubernetes-list-type: set says the same");
    let more = &schema["additionalProperties"];
    forbid(
        !schema["properties"].is_blank() && !more.is_null() && *more != true,
        "`properties` and `additionalProperties` exclude each other",
    );
    let keyless = schema["x-kubernetes-list-type"] == "map" && schema["x-kubernetes-list-map-keys"].is_blank();
    forbid(keyless, "a list of type map needs x-kubernetes-list-map-keys");
    for (keyword, _) in schema.entries().filter(|(keyword, _)| UNSUPPORTED.contains(&keyword.as_str())) {
        forbid(true, &format!("`{keyword}` is not supported in a CRD"));
    }
    for (name, field) in schema["properties"].entries() {
        visit(field, &child_pointer(&format!("{pointer}/properties"), name), faults);
    }
    for keyword in ["items", "additionalProperties"].into_iter().filter(|keyword| schema[keyword].is_object()) {
        visit(&schema[keyword], &format!("{pointer}/{keyword}"), faults);
    }
}
