//! Seeded CRDs, of which about half have a fault.

use fastrand::Rng;
use serde_json::{Value, json};

use super::schemas;
use crate::support::overlay;

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

pub fn with_spec(group: &str, kind: &str, spec: Value) -> Value {
    let plural = kind.to_lowercase() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

pub fn random(random: &mut Rng) -> Value {
    let mut spec = schemas::sound(random, 3);
    if random.u8(..10) < 7 {
        spec = schemas::changed(random, &spec);
    }
    let mut crd = with_spec("example.com", "Kiln", spec);
    for (table, pointer, percent) in
        [("crd", "", 15), ("version", "/spec/versions/0", 15), ("root", SCHEMA, 15), ("keywords", SCHEMA, 3)]
    {
        if random.u8(..100) < percent {
            overlay(crd.pointer_mut(pointer).unwrap(), &schemas::part(random, table));
        }
    }
    crd
}
