use serde_json::json;

use super::*;

fn crd(field: &Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": field}}});
    json!({
        "spec": {
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn worst(old: &Value, new: &Value) -> Impact {
    compare(old, new).iter().map(|change| change.impact).max().unwrap_or(Impact::Harmless)
}

#[test]
fn tightening_breaks_and_loosening_does_not() {
    let mut pairs = vec![
        (json!({"properties": {"a": {}}}), json!({"properties": {}})),
        (json!({}), json!({"required": ["a"]})),
        (json!({}), json!({"pattern": "^a"})),
        (json!({"nullable": true}), json!({})),
        (json!({}), json!({"enum": ["a"]})),
        (json!({"enum": ["a", "b"]}), json!({"enum": ["a"]})),
        (json!({}), json!({"oneOf": [{"required": ["a"]}]})),
        (json!({}), json!({"x-kubernetes-validations": [{"rule": "self > 1"}]})),
        (json!({"items": {"maximum": 2}}), json!({"items": {"maximum": 1}})),
    ];
    for bound in ["imum", "Length", "Items", "Properties"] {
        pairs.push((json!({format!("min{bound}"): 1}), json!({format!("min{bound}"): 2})));
        pairs.push((json!({}), json!({format!("max{bound}"): 2})));
    }
    for (loose, tight) in pairs {
        assert_eq!(worst(&crd(&loose), &crd(&tight)), Impact::Breaking, "{loose} to {tight}");
        assert_eq!(worst(&crd(&tight), &crd(&loose)), Impact::Harmless, "{tight} to {loose}");
    }
}

#[test]
fn types_defaults_versions_and_scope_break_either_way() {
    for keyword in ["type", "default"] {
        assert_eq!(worst(&crd(&json!({keyword: "string"})), &crd(&json!({keyword: "integer"}))), Impact::Breaking);
    }
    let (old, mut new) = (crd(&json!({})), crd(&json!({})));
    new["spec"]["versions"][0]["name"] = json!("v2");
    assert!(compare(&old, &new).iter().any(|change| change.what == "the stored version v1 is removed"));
    new["spec"]["scope"] = json!("Cluster");
    assert_eq!(worst(&old, &new), Impact::Impossible);
}

#[test]
fn what_prunes_or_rejects_a_stored_value_breaks() {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let with = |base: &Value, more: Value| {
        let mut schema = base.clone();
        crate::object::json::merge(&mut schema, &more);
        schema
    };
    let (object, text) = (json!({"type": "object"}), json!({"type": "string"}));
    let map = with(&object, json!({"additionalProperties": text}));
    let embedded = json!({"x-kubernetes-embedded-resource": true});
    let has_a = |base: &Value, schema: &Value| with(base, json!({"properties": {"a": schema}}));
    let open_list = json!({"type": "array", "x-kubernetes-preserve-unknown-fields": true, "items": object});
    let any = json!({"x-kubernetes-preserve-unknown-fields": true});
    let either = json!({"x-kubernetes-int-or-string": true});
    let rule = |optional: bool| json!({"x-kubernetes-validations": [{"rule": "true", "optionalOldSelf": optional}]});
    let breaking = [
        (open.clone(), has_a(&open, &text)),
        (open.clone(), has_a(&open, &open)),
        (open.clone(), with(&open, json!({"additionalProperties": text}))),
        (open.clone(), with(&open, json!({"additionalProperties": true}))),
        (open.clone(), object.clone()),
        (
            has_a(&object, &json!({"type": "array", "items": open})),
            has_a(&object, &json!({"type": "array", "items": object})),
        ),
        (open_list.clone(), with(&open_list, json!({"items": has_a(&object, &text)}))),
        (map.clone(), has_a(&object, &text)),
        (map.clone(), has_a(&open, &json!({"type": "integer"}))),
        (with(&object, json!({"additionalProperties": true})), with(&object, json!({"additionalProperties": false}))),
        (open.clone(), with(&open, embedded.clone())),
        (with(&has_a(&object, &text), embedded.clone()), has_a(&object, &text)),
        (with(&open, embedded.clone()), with(&open, json!({"properties": {"metadata": object}}))),
        (object.clone(), either.clone()),
        (any.clone(), with(&any, either.clone())),
        (rule(false), rule(true)),
    ];
    for (old, new) in breaking {
        assert_eq!(worst(&crd(&old), &crd(&new)), Impact::Breaking, "{old} to {new}");
    }
    let harmless = [
        (object.clone(), has_a(&object, &text)),
        (open.clone(), has_a(&open, &with(&any, json!({"description": "Anything."})))),
        (has_a(&object, &text), open.clone()),
        (has_a(&object, &text), map.clone()),
        (map, has_a(&open, &text)),
        (with(&open, embedded), open),
        (text, either),
    ];
    for (old, new) in harmless {
        assert_eq!(worst(&crd(&old), &crd(&new)), Impact::Harmless, "{old} to {new}");
    }
}

#[test]
fn listing_the_fields_of_every_resource_is_harmless_unless_it_narrows_them() {
    let old = crd(&json!({}));
    let with_metadata = |metadata: Value| {
        let mut new = old.clone();
        let root = &mut new["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        root["properties"]["kind"] = json!({"type": "string"});
        root["properties"]["metadata"] = metadata;
        new
    };
    let listed = with_metadata(json!({"type": "object"}));
    assert_eq!((worst(&old, &listed), worst(&listed, &old)), (Impact::Harmless, Impact::Harmless));
    let short = with_metadata(json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}}));
    assert_eq!(worst(&listed, &short), Impact::Breaking);
}

/// Each version is written like `v1 served stored: heat size`.
fn versioned(strategy: &str, versions: &[&str]) -> Value {
    let version = |text: &&str| {
        let (head, fields) = text.split_once(':').unwrap();
        let fields =
            crate::object::json::object(fields.split_whitespace().map(|name| (name, json!({"type": "string"}))));
        json!({
            "name": head.split(' ').next(),
            "served": head.contains("served"),
            "storage": head.contains("stored"),
            "schema": {"openAPIV3Schema": {"type": "object", "properties": fields}},
        })
    };
    json!({"spec": {"conversion": {"strategy": strategy}, "versions": versions.iter().map(version).collect::<Vec<_>>()}})
}

#[test]
fn without_a_webhook_every_version_in_use_must_hold_what_is_stored() {
    let one = versioned("None", &["v1 served stored: a"]);
    for versions in [
        ["v1 served: a", "v2 served stored: b"],
        ["v1 served stored: a", "v2 served: b"],
        ["v1 served: a", "v2 stored: b"],
    ] {
        let unconverted = versioned("None", &versions);
        assert_eq!(worst(&one, &unconverted), Impact::Breaking, "{versions:?}");
        assert_eq!(worst(&one, &versioned("Webhook", &versions)), Impact::Harmless, "{versions:?}");
        assert_eq!(worst(&unconverted, &unconverted), Impact::Harmless, "{versions:?}");
    }
    let moved = versioned("None", &["v1 served: a", "v2 served stored: b"]);
    assert_eq!(worst(&versioned("None", &["v1 served stored: a", "v2 served: b"]), &moved), Impact::Breaking);
    for versions in [["v1 served: a", "v2 served stored: a b"], ["v1 served stored: a", "v2: b"]] {
        assert_eq!(worst(&one, &versioned("None", &versions)), Impact::Harmless, "{versions:?}");
    }
}

#[test]
fn a_webhook_may_go_only_when_one_version_is_left() {
    let both = ["v1 served: a", "v2 served stored: a"];
    assert_eq!(worst(&versioned("Webhook", &both), &versioned("None", &both)), Impact::Breaking);
    let retired = ["v1: a", "v2 served stored: b"];
    let mut old = versioned("Webhook", &retired);
    assert_eq!(worst(&old, &versioned("None", &retired[1..])), Impact::Harmless);
    assert_eq!(worst(&old, &versioned("None", &retired)), Impact::Breaking);
    old["status"] = json!({"storedVersions": ["v2"]});
    assert_eq!(worst(&old, &versioned("None", &retired)), Impact::Harmless);
}

#[test]
fn a_version_that_is_not_served_can_still_hold_resources() {
    let mut old = versioned("Webhook", &["v1: a", "v2 served stored: a"]);
    let new = versioned("Webhook", &["v1:", "v2 served stored: a"]);
    for (stored, impact) in [(json!(["v1", "v2"]), Impact::Breaking), (json!(["v2"]), Impact::Harmless)] {
        old["status"] = json!({"storedVersions": stored});
        assert_eq!(worst(&old, &new), impact);
    }
}

#[test]
fn a_crd_that_kept_every_field_must_not_start_to_prune() {
    let (mut old, new) = (crd(&json!({})), crd(&json!({})));
    old["spec"]["preserveUnknownFields"] = json!(true);
    assert_eq!(worst(&old, &new), Impact::Breaking);
}
