//! The API server is the judge of what `check` says of a CRD, and of a change to one. Cases come from their number.

mod definitions;
mod schemas;
mod server;
mod values;

use std::{collections::BTreeMap, ops::Range};

use fastrand::Rng;
use serde_json::{Value, json};

use self::server::Server;
use crate::support::{Helm, Output, Sandbox, Workspace, items, yaml};

/// How many cases share one run of `check`, or one CRD.
const BATCH: usize = 500;
const VALUES_A_PAIR: usize = 8;

fn batches(in_ci: usize) -> impl Iterator<Item = Range<usize>> {
    let count = std::env::var("DUNNAGE_TEST_ROUNDS").map_or(in_ci, |rounds| rounds.parse().unwrap());
    (0..count).step_by(BATCH).map(move |first| first..count.min(first + BATCH))
}

/// The messages of a rule's findings, by the number in their file's name.
fn findings(output: &Output, rule: &str) -> BTreeMap<usize, String> {
    let number =
        |finding: &Value| finding["file"].as_str().unwrap().rsplit(['/', '.']).nth(1).unwrap().parse().unwrap();
    let report = output.json();
    let found = items(&report["findings"]).iter().filter(|finding| finding["rule"] == rule);
    found.map(|finding| (number(finding), finding["message"].to_string())).collect()
}

/// The limits that `docs/compatibility.md` states: a rule's cost, and a rule that only the server can run on a default.
fn is_unknowable(refusal: &str) -> bool {
    refusal.contains("exceeds budget") || refusal.contains("evaluating rule") || refusal.contains("failed rule: self.?")
}

#[test]
fn check_refuses_the_crds_that_the_api_server_refuses_and_no_others() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let (server, mut disputes) = (Server::of(&sandbox), Vec::new());
    let (mut accepted, mut refused, mut unknowable) = (0, 0, 0);
    for batch in batches(500) {
        let workspace = Workspace::new();
        let crds: Vec<_> = batch.map(|case| (case, definitions::random(&mut Rng::with_seed(case as u64)))).collect();
        crds.iter().for_each(|(case, crd)| workspace.write_exactly(&format!("crds/{case}.json"), crd.to_string()));
        let ours = findings(&workspace.run("dunnage check crds -o json"), "invalid-crd");
        for (case, crd) in &crds {
            match (server.try_create(server::CRDS, crd), ours.get(case)) {
                (Ok(_), None) => accepted += 1,
                (Err(_), Some(_)) => refused += 1,
                (Err(cause), None) if is_unknowable(&cause) => unknowable += 1,
                (Ok(_), Some(cause)) => {
                    disputes.push(format!("{case}: only check refuses it: {cause}\n{}", crd["spec"]))
                }
                (Err(cause), None) => {
                    disputes.push(format!("{case}: only the server refuses it: {cause}\n{}", crd["spec"]))
                }
            }
        }
    }
    println!(
        "Both accept {accepted} CRDs, both refuse {refused}, and {unknowable} are refused for what cannot be known offline."
    );
    assert!(disputes.is_empty(), "{} disputes:\n{}", disputes.len(), disputes.join("\n\n"));
    assert!(accepted > refused / 3 && refused > accepted / 3, "the cases are one-sided");
}

/// Whether all of `stored` is in `read`, which may have gained defaults.
fn is_kept(stored: &Value, read: &Value) -> bool {
    match (stored, read) {
        (Value::Object(stored), Value::Object(read)) => {
            stored.iter().all(|(name, field)| read.get(name).is_some_and(|now| is_kept(field, now)))
        }
        (Value::Array(stored), Value::Array(read)) => {
            stored.len() == read.len() && stored.iter().zip(read).all(|(item, now)| is_kept(item, now))
        }
        _ => stored == read,
    }
}

/// Each field is optional, and so its default reaches only the resources that are about it.
fn holding(group: &str, kind: &str, fields: impl IntoIterator<Item = (usize, Value)>) -> Value {
    let fields = fields
        .into_iter()
        .map(|(case, field)| (format!("f{case}"), json!({"type": "object", "properties": {"x": field}})));
    definitions::with_spec(group, kind, json!({"type": "object", "properties": fields.collect::<Value>()}))
}

/// A schema and a change to it, both of which the server accepts.
fn pair(case: usize, server: &Server) -> [Value; 2] {
    let random = &mut Rng::with_seed(case as u64);
    loop {
        let old = schemas::sound(random, 2);
        let new = schemas::changed(random, &old);
        let both = holding("example.com", "Kiln", [(0, old.clone()), (1, new.clone())]);
        if old != new && server.try_create(server::CRDS, &both).is_ok() {
            return [old, new];
        }
    }
}

#[test]
fn a_change_that_check_calls_safe_neither_invalidates_nor_prunes_a_stored_resource() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let (server, group, mut losses) = (Server::of(&sandbox), sandbox.fill("@.test"), Vec::new());
    let (mut total, mut safe, mut tried) = (0, 0, 0);
    for batch in batches(300) {
        let (workspace, kinds) = (Workspace::new(), ["Old", "New"].map(|age| format!("{age}{}", batch.start)));
        let mut pairs: Vec<_> = batch.map(|case| (case, pair(case, &server))).collect();
        for (case, pair) in &pairs {
            for (folder, field) in ["old", "new"].iter().zip(pair) {
                let crd = holding("example.com", &format!("Kiln{case}"), [(*case, field.clone())]);
                workspace.write_exactly(&format!("{folder}/{case}.json"), crd.to_string());
            }
        }
        let breaking = findings(&workspace.run("dunnage check new --against ./old -o json"), "crd-breaking-change");
        total += pairs.len();
        pairs.retain(|(case, _)| !breaking.contains_key(case));
        safe += pairs.len();
        let [old, new] = [0, 1].map(|age| {
            server.install(&holding(&group, &kinds[age], pairs.iter().map(|(case, pair)| (*case, pair[age].clone()))))
        });
        for (case, pair) in &pairs {
            let random = &mut Rng::with_seed(*case as u64);
            for attempt in 0..VALUES_A_PAIR {
                // Values for the new schema find what the old one keeps without knowing it.
                let spec =
                    json!({format!("f{case}"): {"x": values::fitting(random, &pair[usize::from(attempt % 4 == 3)])}});
                let Ok(stored) = old.try_store(&spec) else { continue };
                tried += 1;
                let read = new.try_store(&stored);
                if !read.as_ref().is_ok_and(|read| is_kept(&stored, read)) {
                    losses.push(format!("{case}: {stored} becomes {read:?}\nold: {}\nnew: {}", pair[0], pair[1]));
                    break;
                }
            }
        }
    }
    println!("check calls {safe} of {total} changes safe, and {tried} stored resources were put through those.");
    assert!(losses.is_empty(), "{} losses:\n{}", losses.len(), losses.join("\n\n"));
    assert!(safe > total / 4 && tried > 2 * safe, "the cases prove little");
}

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
