//! Chosen CRDs and changes, each with what `check` must say of it. They need no cluster.

use serde_json::{Value, json};

use super::definitions;
use crate::support::{Workspace, yaml};

fn write_crd(workspace: &Workspace, file: &str, field: &str) {
    let spec = json!({"type": "object", "properties": {"x": yaml(field)}});
    workspace.write_exactly(file, definitions::with_spec("example.com", "Kiln", spec).to_string());
}

#[test]
fn what_generators_of_crds_get_wrong_is_named_with_its_cause() {
    let workspace = Workspace::new();
    let side = "{type: object, required: [number], properties: {number: {type: integer}, side: {type: string}}}";
    for (field, cause) in [
        ("{type: string, x-kubernetes-validations: [{rule: 'self != ”'}]}", "does not parse"),
        (
            "{type: object, properties: {size: {type: integer}}, x-kubernetes-validations: [{rule: self.sise > 1}]}",
            "did you mean `size`",
        ),
        (
            "{type: object, default: {near: null}, properties: {near: {type: object}}}",
            "the default does not fit at `near`",
        ),
        (
            &format!(
                "{{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [number, side], items: {side}}}"
            ),
            "`side` must be required",
        ),
        (
            "{type: string, oneOf: [{type: string, enum: [a]}, {description: B., enum: [b]}]}",
            "may have no `description`",
        ),
        ("{type: string, pattern: '^(?!x)'}", "cannot look ahead"),
        ("{type: string, const: a}", "no keyword `const`"),
    ] {
        write_crd(&workspace, "crd.json", field);
        workspace.run("dunnage check crd.json").exits(1).says("invalid-crd").says(cause);
    }
}

#[test]
fn nested_repeats_multiply_as_in_go_where_a_count_of_zero_hides_what_it_holds() {
    let workspace = Workspace::new();
    let check = |pattern: &str| {
        write_crd(&workspace, "crd.json", &format!("{{type: string, pattern: '{pattern}'}}"));
        workspace.run("dunnage check crd.json")
    };
    for pattern in ["((a{100}){0}){100}", "((a{100}){0,0}b){1000}", "(a{100}){10}", "(a{100})b{100}"] {
        check(pattern).ok();
    }
    for pattern in [
        "((a{100}){0,}){100}",
        "((a{100}){0,1}){100}",
        "((a{100}){100}){0}",
        "((a{100}){0}b){1001}",
        "((a{100})b{0}){100}",
        "((a{100})(b){0}){100}",
        "((a{100})|b){100}",
        "((a{100})){100}",
    ] {
        check(pattern).exits(1).says("more than 1000 times");
    }
}

#[test]
fn a_change_that_only_loosens_passes_and_its_reverse_does_not() {
    let workspace = Workspace::new();
    let fuel = |names: &[&str]| {
        let fields: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
        let branches: Vec<_> = names.iter().map(|name| json!({"required": [name]})).collect();
        json!({"type": "object", "properties": fields, "oneOf": branches}).to_string()
    };
    let quantity =
        "{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^[0-9]+m?$'}";
    for (tight, loose) in [
        (&*fuel(&["gas", "wood"]), &*fuel(&["gas", "wood", "coal"])),
        ("{type: integer}", quantity),
        ("{type: integer}", "{type: number}"),
        ("{type: string, oneOf: [{enum: [a]}]}", "{type: string, oneOf: [{enum: [a]}, {enum: [b]}]}"),
    ] {
        write_crd(&workspace, "tight.json", tight);
        write_crd(&workspace, "loose.json", loose);
        workspace.ok("dunnage check loose.json --against ./tight.json");
        workspace.run("dunnage check tight.json --against ./loose.json").exits(1).says("crd-breaking-change");
    }
}

#[test]
fn what_only_looks_harmless_is_breaking() {
    let workspace = Workspace::new();
    let counted = |fields: &str| {
        format!(
            "{{type: object, allOf: [{{properties: {{s: {{maxProperties: 1}}}}}}], properties: {{s: {{type: object, properties: {{{fields}}}}}}}}}"
        )
    };
    let twice = "{type: array, items: {type: integer}, x-kubernetes-list-type: set, default: [3, 3]}";
    let ruled = |text: &str| format!(r#"{{type: string, x-kubernetes-validations: [{{rule: "self == '{text}'"}}]}}"#);
    for (old, new) in [
        (counted("a: {type: string}"), counted("a: {type: string}, b: {type: string, default: b}")),
        (ruled("a  b"), ruled("a b")),
        ("{type: object}".into(), format!("{{type: object, properties: {{a: {twice}}}}}")),
    ] {
        write_crd(&workspace, "old.json", &old);
        write_crd(&workspace, "new.json", &new);
        workspace.run("dunnage check new.json --against ./old.json").exits(1).says("crd-breaking-change");
    }
}

#[test]
fn a_rule_of_any_depth_causes_no_crash() {
    let workspace = Workspace::new();
    for count in [11, 29, 39, 200, 3000] {
        let around = |open: &str, close: &str| format!("{}self{}", open.repeat(count), close.repeat(count));
        for rule in [
            around("(", ")"),
            around("self ? true : ", ""),
            around("1 + 1 == 2 == ", ""),
            around("!", ""),
            around("[", "][0]"),
        ] {
            let field = json!({"type": "boolean", "default": true, "x-kubernetes-validations": [{"rule": rule}]});
            write_crd(&workspace, "crd.json", &field.to_string());
            assert!([0, 1].contains(&workspace.run("dunnage check crd.json").code), "{rule}");
        }
    }
}
