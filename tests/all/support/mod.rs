pub mod argocd;
pub mod charts;
pub mod network;
pub mod pages;
#[cfg(target_os = "linux")]
pub mod prompt;
pub mod proxy;
mod run;
mod sandbox;
mod server;
pub mod small_spec;
mod workspace;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::Value;

pub use self::{
    run::Output,
    sandbox::Sandbox,
    server::Server,
    workspace::{Helm, Workspace},
};

pub const BUSYBOX: &str = "docker.io/library/busybox:1.37.0-musl";

/// A path that `cargo xtask test` or `.ci/run` gives. Without it the test says that it is skipped, or fails in CI.
pub fn given(variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).map(PathBuf::from);
    if path.is_none() {
        assert!(
            std::env::var_os("DUNNAGE_TEST_NO_SKIP").is_none() || variable == "DUNNAGE_CORPUS",
            "{variable} is not set"
        );
        skip(&format!("{variable} is not set"));
    }
    path
}

/// `cargo xtask test --full` adds what would make CI too slow.
pub fn is_full_run() -> bool {
    std::env::var_os("DUNNAGE_TEST_FULL").is_some()
}

/// For a slow test whose rule a quicker one covers too. Says that it is skipped, if it is.
pub fn is_left_to_full_run() -> bool {
    if !is_full_run() {
        skip("it is part of `cargo xtask test --full`");
    }
    !is_full_run()
}

pub fn skip(reason: &str) {
    // The test harness hides only what the print macros write.
    let line = format!("skipped {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

pub fn corpus() -> Option<PathBuf> {
    given("DUNNAGE_CORPUS")
}

pub fn project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Read with another YAML library than the product's.
pub fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text)
        .map(|document| Value::deserialize(document).unwrap_or_else(|error| panic!("{error}\n{text}")));
    all.filter(|document| !document.is_null()).collect()
}

pub fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

/// The reverse of [`documents`].
pub fn stream<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

/// Text that gzip can shrink only by a quarter.
pub fn noise(random: &mut fastrand::Rng, length: usize) -> String {
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The first object of a kind whose name holds `name`.
#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let is_it = |object: &&Value| object["kind"] == kind && object["metadata"]["name"].as_str().unwrap().contains(name);
    objects.iter().find(is_it).unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

/// Overlays maps; anything else replaces. The key `0` reaches into a list.
pub fn overlay(base: &mut Value, patch: &Value) {
    match patch.as_object().filter(|_| base.is_object() || base.is_array()) {
        Some(fields) => {
            for (key, value) in fields {
                match key.parse::<usize>().ok().filter(|_| base.is_array()) {
                    Some(index) => overlay(&mut base[index], value),
                    None => overlay(&mut base[key], value),
                }
            }
        }
        None => *base = patch.clone(),
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(300));
    }
}

/// Kubernetes's timestamps have whole seconds, so this makes what follows younger than what came before.
pub fn next_second() {
    std::thread::sleep(Duration::from_millis(1100));
}

/// The JSON pointers of the node at `pointer`, and of all below it.
pub fn pointers(whole: &Value, pointer: &str) -> Vec<String> {
    let node = whole.pointer(pointer).unwrap();
    let keys = node.as_object().into_iter().flatten().map(|(key, _)| key.replace('~', "~0").replace('/', "~1"));
    let steps = keys.chain((0..items(node).len()).map(|index| index.to_string()));
    let below = steps.flat_map(|step| pointers(whole, &format!("{pointer}/{step}")));
    std::iter::once(pointer.to_owned()).chain(below).collect()
}

/// Copies with one node replaced, each with what was done. Seeded: each run damages the same nodes.
pub fn damaged(whole: &Value, count: usize) -> Vec<(Value, String)> {
    let (pointers, mut random) = (pointers(whole, ""), fastrand::Rng::with_seed(7));
    let damage = |_| {
        let (mut copy, pointer) = (whole.clone(), random.choice(&pointers).unwrap());
        let replacement =
            yaml(&format!("[{}]", random.choice(["null", "-1", "'é {{'", "[]", "[null]", "{}", "true"]).unwrap()))[0]
                .take();
        let description = format!("{pointer} = {replacement}");
        *copy.pointer_mut(pointer).unwrap() = replacement;
        (copy, description)
    };
    (0..count).map(damage).collect()
}
