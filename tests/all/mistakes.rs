//! Slips at the command line get an answer that names them, and change nothing.

use crate::support::{Helm, Sandbox, Workspace, items};

#[test]
fn a_wrong_name_namespace_or_spec_is_named() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.spec("other", "name: other-@");
    sandbox.namespace("@-b");
    sandbox.ok("dunnage install @ -n @ --set replicas=0");
    let (before, meant) = (sandbox.listing(), sandbox.fill("did you mean `@ -n @`?"));
    for release in ["@x -n @", "@ -n @-b"] {
        for (verb, code) in [("uninstall", 4), ("verify", 4), ("status", 1), ("upgrade", 1), ("rollback", 1)] {
            sandbox.run(&format!("dunnage {verb} {release} --yes")).exits(code).says(&meant);
        }
    }
    sandbox.ok("dunnage diff @ -n @-b").says(&meant);
    sandbox.run("dunnage upgrade @ -n @ -f other.yaml --yes").refuses(&sandbox.fill("holds @, and this is other-@"));
    sandbox.assert_as_before(&before, &[]);
}

#[test]
fn a_second_uninstall_claims_no_removal_and_a_restore_needs_or_brings_the_namespace() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.spec("dunnage", "");
    sandbox.ok("dunnage install a -n @-new --create-namespace --set replicas=0");
    crate::support::next_second();
    sandbox.plant_widget("@-new", "one", "");
    sandbox.ok("dunnage uninstall a -n @-new --yes --backup backup.json");
    let report = sandbox.ok("dunnage uninstall a -n @-new --yes -o json").json();
    assert!(items(&report["objects"]).is_empty(), "{}", report["objects"]);
    for flag in ["--dry-run", ""] {
        sandbox.run(&format!("dunnage restore backup.json --no-release {flag}")).refuses("does not exist");
    }
    assert!(!sandbox.exists("crd/widgets.@.test"));
    sandbox.ok("dunnage restore backup.json");
    sandbox.uid("-n @-new widgets.@.test/one");
}

#[test]
fn no_cluster_and_a_file_of_values_get_their_own_remedy() {
    let workspace = Workspace::new();
    let mut list = workspace.command("dunnage list");
    crate::support::Output::of(list.env_remove("KUBERNETES_SERVICE_HOST"))
        .refuses("no cluster is set up")
        .says("no-kubeconfig")
        .never_says("in-cluster");
    workspace.write("values.yaml", "replicas: 2");
    workspace.run("dunnage generate -f values.yaml").refuses("use --values");
}
