//! The API server is the judge of what `check` says of a CRD, and of a change to one. Cases come from their number.

mod definitions;
mod examples;
mod schemas;
mod server;
mod values;

use std::{collections::BTreeMap, ops::Range};

use fastrand::Rng;
use serde_json::{Value, json};

use self::server::Server;
use crate::support::{Helm, Output, Sandbox, Workspace, items};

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
