//! `import --keep-chart`: a package over its author's own chart.

mod cluster;
mod offline;
mod real_charts;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Workspace, overlay, project, yaml};

/// Copies `tests/kept/chart` to `theirs`.
fn their_chart(workspace: &Workspace) {
    let source = project("tests/kept/chart");
    for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|it| it.path().is_file()) {
        let path = format!("theirs/{}", entry.path().strip_prefix(&source).unwrap().display());
        workspace.write(&path, std::fs::read_to_string(entry.path()).unwrap());
    }
}

/// Imports `theirs`, lays `changes` over the spec, and generates into `out`.
#[track_caller]
fn keep(workspace: &Workspace, changes: &str) {
    workspace.ok("dunnage import theirs --keep-chart --out package --force");
    change_spec(workspace, changes);
    workspace.ok("dunnage generate -f package --out out");
}

fn change_spec(workspace: &Workspace, changes: &str) {
    let mut spec = yaml(&workspace.read("package/dunnage.yaml"));
    overlay(&mut spec, &yaml(&workspace.fill(changes)));
    workspace.write_exactly("package/dunnage.yaml", spec.to_string());
}

#[track_caller]
fn edit(workspace: &Workspace, path: &str, old: &str, new: &str) {
    let text = workspace.read(path);
    assert!(text.contains(old), "{path} lacks `{old}`");
    workspace.write(path, text.replace(old, new));
}

/// By kind, namespace and name, without what dunnage may add.
fn without_additions(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    for mut object in objects.into_iter().filter(|object| object["metadata"]["labels"]["dunnage.dev/marker"].is_null())
    {
        if object["kind"] == "CustomResourceDefinition" {
            for field in ["labels", "annotations"] {
                let mut entries = object["metadata"][field].as_object().cloned().unwrap_or_default();
                entries.retain(|key, _| !key.starts_with("dunnage.dev/") && key != "helm.sh/resource-policy");
                object["metadata"][field] = entries.into();
            }
        }
        let metadata = &object["metadata"];
        found.insert(format!("{} {} {}", object["kind"], metadata["namespace"], metadata["name"]), object);
    }
    found
}

/// Where two values differ, as JSON pointers.
fn differences(one: &Value, other: &Value, pointer: &str, found: &mut Vec<String>) {
    match (one, other) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let keys: std::collections::BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
            keys.into_iter().for_each(|key| differences(&one[key], &other[key], &format!("{pointer}/{key}"), found));
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            (0..ours.len()).for_each(|at| differences(&one[at], &other[at], &format!("{pointer}/{at}"), found));
        }
        _ if one != other => found.push(pointer.to_owned()),
        _ => {}
    }
}

/// Asserts that `ours` gives what `theirs` does, but for what differs between two renderings of `theirs` too.
#[track_caller]
fn assert_renders_alike(workspace: &Workspace, theirs: &str, ours: &str, values: &str) {
    let render =
        |chart: &str| workspace.template(&format!("a {chart} -n home --include-crds --kube-version 1.34.0 {values}"));
    let generated = render(ours);
    for crd in generated.iter().filter(|object| object["kind"] == "CustomResourceDefinition") {
        let copies = generated
            .iter()
            .filter(|other| other["kind"] == crd["kind"] && other["metadata"]["name"] == crd["metadata"]["name"]);
        assert_eq!(copies.count(), 1, "{}", crd["metadata"]["name"]);
    }
    let [first, again, generated] =
        [render(theirs), render(theirs), generated].map(|it| serde_json::json!(without_additions(it)));
    let (mut random, mut changed) = (Vec::new(), Vec::new());
    differences(&first, &again, "", &mut random);
    differences(&first, &generated, "", &mut changed);
    changed.retain(|pointer| !random.contains(pointer));
    assert!(changed.is_empty(), "{ours} with `{values}` differs in {changed:#?}");
}
