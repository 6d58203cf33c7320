//! A spec with one workload, for tests that lay their own parts over it, and what is generated from it.

use serde_json::Value;

use super::{Helm, Workspace, charts, documents, find, items, overlay, yaml};

const BASE: &str = "
apiVersion: dunnage/v1
name: a
version: 1.2.0
workloads: [{name: manager, pod: {containers: [{name: manager, image: 'example.com/a:${dunnage.version}'}]}}]
";

/// Writes a small spec with `changes` laid over it.
pub fn write_spec(workspace: &Workspace, changes: &str) {
    let mut spec = yaml(BASE);
    documents(changes).iter().for_each(|patch| overlay(&mut spec, patch));
    workspace.write_exactly("things.yaml", charts::crd("Thing").replace('@', "a"));
    workspace.write_exactly("dunnage.yaml", serde_yaml::to_string(&spec).unwrap());
}

/// A workspace with that spec generated into `dist`.
#[track_caller]
pub fn generated(changes: &str) -> Option<Workspace> {
    let workspace = Workspace::with_helm()?;
    write_spec(&workspace, changes);
    workspace.ok("dunnage generate");
    Some(workspace)
}

/// What Helm 3 and Helm 4 both render from these values.
#[track_caller]
pub fn rendered(workspace: &mut Workspace, values: &str) -> Vec<Value> {
    workspace.write_exactly("values.yaml", values);
    let [three, four] = Helm::BOTH.map(|helm| {
        workspace.helm = helm;
        let mut objects = workspace.template("r dist/chart -n ns -f values.yaml");
        // They order kinds differently.
        objects.sort_by_key(|object| object["kind"].to_string());
        objects
    });
    assert_eq!(three.len(), four.len());
    three.iter().zip(&four).for_each(|(three, four)| assert_eq!(three, four));
    four
}

#[track_caller]
pub fn pod<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    &find(objects, kind, name)["spec"]["template"]["spec"]
}

pub fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|item| item["name"].as_str().unwrap()).collect()
}

pub fn csv(workspace: &Workspace) -> Value {
    yaml(&workspace.read("dist/bundle/manifests/a.clusterserviceversion.yaml"))
}
