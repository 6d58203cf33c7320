//! The commands that write files lose none of the author's, even when they are killed.

use std::fs;

use crate::support::{Workspace, charts};

const EXTRA: &str = "objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}}]";

#[test]
fn a_hand_edit_is_neither_replaced_nor_removed() {
    let workspace = Workspace::new();
    workspace.package("out", EXTRA);
    let edited = ["out/chart/values.yaml", "out/chart/templates/objects/extra.configmap.yaml"];
    edited.iter().for_each(|path| workspace.write(path, workspace.read(path) + "# mine\n"));
    let chart = workspace.read("out/chart/Chart.yaml");
    workspace.spec("out", "version: 0.2.0");
    workspace.run("dunnage generate -f out.yaml --out out").refuses("delete them").says(edited[0]).says(edited[1]);
    assert_eq!(workspace.read("out/chart/Chart.yaml"), chart);
    for path in edited {
        assert!(workspace.read(path).ends_with("# mine\n"));
        fs::remove_file(workspace.path(path)).unwrap();
    }
    workspace.ok("dunnage generate -f out.yaml --out out");
    workspace.ok("dunnage generate -f out.yaml --out out --check");
    assert!(!workspace.path("out/chart/templates/objects").exists());
}

#[test]
fn a_checkout_with_crlf_is_no_edit_and_a_merge_conflict_is_named() {
    let workspace = Workspace::new();
    workspace.package("out", EXTRA);
    let index = workspace.read("out/.dunnage-files");
    for path in index.lines().skip(1).map(|line| line.split_once("  ").unwrap().1).chain([".dunnage-files"]) {
        let path = format!("out/{path}");
        workspace.write_exactly(&path, workspace.read(&path).replace('\n', "\r\n"));
    }
    workspace.package("out", "version: 0.2.0");
    workspace.ok("dunnage generate -f out.yaml --out out --check");

    workspace.write("out/.dunnage-files", index.replacen('\n', "\n<<<<<<< HEAD\n", 1));
    workspace.run("dunnage generate -f out.yaml --out out").refuses("out/.dunnage-files:2").says("merge conflict");
    workspace.write("out/.dunnage-files", index.replace("files/v2", "files/v3"));
    workspace.run("dunnage generate -f out.yaml --out out").refuses("upgrade dunnage");
}

#[test]
fn another_packages_output_stays() {
    for (target, folder, other_target) in [
        ("helm", "chart", "olm"),
        ("olm", "bundle", "helm"),
        ("manifests", "manifests", "helm"),
        ("helm", "chart", "manifests"),
    ] {
        let workspace = Workspace::new();
        workspace.package("out", &format!("targets: [{target}]"));
        workspace.spec("other", &format!("{{name: other, targets: [{other_target}]}}"));
        let generate = || workspace.run("dunnage generate -f other.yaml --out out");
        generate().refuses("is of the package widget-operator, and this is other").says(&format!("out/{folder}/"));
        workspace.ok("dunnage generate -f out.yaml --out out --check");
        fs::remove_dir_all(workspace.path("out").join(folder)).unwrap();
        generate().ok();
    }
}

#[test]
fn no_spelling_of_a_path_replaces_a_file_of_the_chart() {
    let workspace = Workspace::new();
    workspace.write("a.txt", "a");
    let spellings =
        ["files//common.sh", "files/./common.sh", "./values.yaml", "values.yaml/", "Values.yaml", "values.yaml."];
    for path in spellings.into_iter().chain(["values.yaml", "values.yaml/a", "templates"]) {
        workspace.spec("spec", &format!("chart: {{files: {{'{path}': a.txt}}}}"));
        workspace.run("dunnage generate -f spec.yaml").refuses(path);
        assert!(!workspace.path("dist").exists(), "{path}");
    }
}

#[test]
fn import_never_replaces_its_input() {
    let workspace = Workspace::new();
    let input = format!("---\n{}\n", charts::operator(charts::RECONCILES).replace('@', "a"));
    workspace.write("deploy/rbac.yaml", &input);
    for source in ["deploy/rbac.yaml", "deploy"] {
        workspace
            .run(&format!("dunnage import {source} --out deploy --force"))
            .refuses("rbac.yaml is part of the input");
    }
    assert_eq!(workspace.read("deploy/rbac.yaml"), input);
    workspace.ok("dunnage import deploy --out new");
    workspace.run("dunnage import deploy --out new").refuses("new/dunnage.yaml").says("new/rbac.yaml");
    workspace.ok("dunnage import deploy --out new --force");
}

#[cfg(unix)]
#[test]
fn init_changes_cargos_files_all_or_not_at_all_and_keeps_them_private() {
    use std::os::unix::fs::PermissionsExt;

    let workspace = Workspace::new();
    let manifest = "[package]\nname = \"mine\"\n";
    workspace.write("Cargo.toml", manifest);
    workspace.write(".cargo", "a file where a folder is due");
    workspace.run("dunnage init --rust").refuses(".cargo");
    assert!(workspace.read("Cargo.toml") == manifest && !workspace.path("xtask").exists());

    fs::remove_file(workspace.path(".cargo")).unwrap();
    workspace.write(".cargo/config.toml", "[build]\njobs = 1\n");
    let configuration = workspace.path(".cargo/config.toml");
    fs::set_permissions(&configuration, fs::Permissions::from_mode(0o600)).unwrap();
    workspace.ok("dunnage init --rust");
    assert!(workspace.read(".cargo/config.toml").contains("xtask"));
    assert_eq!(configuration.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

/// Each run is killed once it has got a little further than the one before, and is followed by a run of a third spec.
#[test]
fn a_killed_generate_is_finished_by_the_next() {
    const FILES: usize = 300;
    let workspace = Workspace::new();
    for name in ["one", "two", "three"] {
        workspace.write(&format!("{name}.txt"), name);
        let files: String =
            (0..FILES).map(|n| format!("all/{n:03}: {name}.txt, {name}/{n:03}: {name}.txt, ")).collect();
        workspace.spec(name, &format!("{{targets: [helm], chart: {{files: {{{files}}}}}}}"));
    }
    let exists = |path: &str| workspace.path(path).exists();
    let has_staging = || fs::read_dir(workspace.path("dist")).unwrap().count() > 2;
    let is_replaced = |path: &str| fs::read(workspace.path(path)).is_ok_and(|content| content == b"two");
    let stages: [&dyn Fn() -> bool; 4] =
        [&has_staging, &|| !exists("dist/chart/one/000"), &|| is_replaced("dist/chart/all/000"), &|| {
            exists("dist/chart/two/000")
        }];
    let mut interrupted = 0;
    for is_reached in stages {
        workspace.ok("dunnage generate -f one.yaml");
        let mut run =
            workspace.command("dunnage generate -f two.yaml").stdout(std::process::Stdio::null()).spawn().unwrap();
        while !is_reached() && run.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        run.kill().unwrap();
        run.wait().unwrap();
        interrupted += usize::from(has_staging());
        workspace.ok("dunnage generate -f three.yaml");
        workspace.ok("dunnage generate -f three.yaml --check");
        assert!(!exists("dist/chart/one") && !exists("dist/chart/two") && !has_staging());
    }
    assert!(interrupted > 0, "every run ended before it was killed");
}
