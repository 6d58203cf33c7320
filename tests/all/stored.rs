//! What earlier releases stored still opens. The files in `tests/stored` never change.

use crate::support::{Helm, Sandbox, Workspace, items, next_second, project, yaml};

/// They were made in the namespace `stored`, from the example operator.
fn stored(name: &str) -> String {
    let text = std::fs::read_to_string(project("tests/stored").join(name)).unwrap();
    text.replace("example.com", "@.test").replace("\"stored\"", "\"@\"").replace(": stored\n", ": @\n")
}

#[test]
fn a_spec_opens_whole_and_generated_files_are_known_again() {
    let path = project("tests/stored/spec-v1.yaml");
    let spec = dunnage::Spec::load(&path).unwrap();
    let mut expected = yaml(&std::fs::read_to_string(path).unwrap());
    // A default, which is not written.
    expected["workloads"][0].as_object_mut().unwrap().remove("kind");
    assert_eq!(yaml(&spec.to_yaml().unwrap()), expected);

    let workspace = Workspace::new();
    workspace.write(
        ".dunnage-files",
        "# dunnage/files/v1: the files that `dunnage generate` wrote here. Commit it with them.\nchart/old.yaml\nchart/files//a\n",
    );
    workspace.write("chart/old.yaml", "");
    workspace.write("chart/files/a", "");
    spec.render().unwrap().write(workspace.path("")).unwrap();
    assert!(!workspace.path("chart/old.yaml").exists() && !workspace.path("chart/files/a").exists());
}

/// The sample is from the middle of a write, when `chart/values.yaml` may hold either of two contents.
#[test]
fn a_list_of_files_with_digests_tells_ours_from_an_edit() {
    let files = dunnage::Spec::load(project("tests/stored/spec-v1.yaml")).unwrap().render().unwrap();
    for (values, is_ours) in [("before: 1\n", true), ("after: 1\n", true), ("edited: 1\n", false)] {
        let workspace = Workspace::new();
        workspace.write(".dunnage-files", stored("files-v2.txt"));
        workspace.write("chart/old.yaml", "a: 1\n");
        workspace.write("chart/values.yaml", values);
        assert_eq!(files.write(workspace.path("")).is_ok(), is_ours, "{values}");
        assert_eq!(workspace.path("chart/old.yaml").exists(), !is_ours);
    }
}

#[test]
fn a_backup_a_marker_and_a_plan_are_acted_on() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.apply(&stored("marker-v1.yaml"));
    next_second();
    sandbox.write("backup.json", stored("backup-v1.json"));
    sandbox.run("dunnage restore backup.json").refuses("does not say which cluster");
    sandbox.ok("dunnage restore backup.json --yes");
    assert_eq!(sandbox.get("-n @ widgets.@.test/one")["spec"]["message"], "hello");
    sandbox.run("dunnage verify a -n @ -o json").exits(3).reports("Widget", "one", "leaked", "");

    sandbox.ok("kubectl delete -n @ configmap/dunnage-a");
    sandbox.write("report.json", stored("report-v1.json"));
    let report = sandbox
        .run("dunnage verify a -n @ --report report.json -o json")
        .exits(3)
        .reports("Widget", "one", "leaked", "")
        .json();
    assert!(items(&report["objects"]).len() > items(&yaml(&sandbox.read("report.json"))["objects"]).len());
}
