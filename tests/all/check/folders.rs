//! `check` reads the folders that `generate` and `publish` write.

use crate::support::{Workspace, charts};

fn release(workspace: &Workspace, version: &str, fields: &str, more: &str) {
    let crd = charts::crd_with("Thing", &format!("{{type: object, properties: {{{fields}}}}}")).replace('@', "a");
    workspace.spec("dunnage", &format!("{{version: {version}, crds: [{{definition: {crd}}}], {more}}}"));
}

#[test]
fn a_generated_folder_is_its_chart_and_its_bundle() {
    let Some(workspace) = Workspace::with_helm() else { return };
    release(&workspace, "0.1.0", "size: {type: integer}", "");
    workspace.ok("dunnage generate --out old");
    workspace.ok("dunnage check old").says("0 errors, 0 warnings");
    release(&workspace, "0.2.0", "", "workloads: {'0': {pod: {dnsPolicy: none}}}");
    workspace.ok("dunnage generate");
    workspace
        .run("dunnage check dist")
        .refuses("dist/chart/templates/")
        .says("dist/bundle/manifests/")
        .says("2 errors");
    workspace.run("dunnage check dist --against old").refuses("spec.size: the field is removed").says("4 errors");
    workspace.run("dunnage check --against old").refuses("spec.size: the field is removed");
    workspace.run("dunnage check dist/catalog").refuses("is an OLM catalog");
    workspace.run("dunnage import dist --out again").refuses("name one of them, such as dist/chart, dist/bundle");
}

#[test]
fn a_published_folder_gives_the_version_that_this_one_follows() {
    let Some(workspace) = Workspace::with_helm() else { return };
    for (folder, targets) in [("both", "targets: []"), ("charts", "targets: [helm]"), ("bundles", "targets: [olm]")] {
        for (version, fields) in [("0.2.0", ""), ("0.10.0", "size: {type: integer}")] {
            release(&workspace, version, fields, targets);
            workspace.ok(&format!("dunnage publish --to {folder}"));
        }
        workspace.ok(&format!("dunnage check {folder}")).says("0 errors");
        for (version, code, words) in [
            ("0.11.0", 1, "spec.size: the field is removed"),
            ("0.10.0", 1, "spec.size: the field is removed"),
            ("0.2.1", 0, "0 errors"),
            ("0.1.0", 1, "has only later versions"),
        ] {
            release(&workspace, version, "", targets);
            workspace.run(&format!("dunnage check --against {folder}")).exits(code).says(words);
        }
    }
    release(&workspace, "0.11.0", "", "");
    workspace.run("dunnage check --against both/operators/widget-operator").refuses("the field is removed");
    std::fs::remove_file(workspace.path("charts/widget-operator-0.10.0.tgz")).unwrap();
    workspace.run("dunnage check --against charts").refuses("is missing: put it back");
    release(&workspace, "0.11.0", "", "name: other");
    workspace.run("dunnage check --against both").refuses("has no package other, only widget-operator");
}
