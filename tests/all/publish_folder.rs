//! `publish` to a folder loses nothing, and changes nothing that is another's.

use serde_json::Value;

use crate::support::{Output, Workspace, items, yaml};

fn versions(workspace: &Workspace, chart: &str) -> Vec<Value> {
    let index = yaml(&workspace.read("pages/index.yaml"));
    items(&index["entries"][chart]).iter().map(|entry| entry["version"].clone()).collect()
}

fn publish(workspace: &Workspace, version: &str) -> Output {
    workspace.spec("dunnage", &format!("version: {version}"));
    workspace.run("dunnage publish --to pages")
}

#[test]
fn first_publishes_at_once_all_reach_the_index() {
    let (workspace, all) = (Workspace::new(), ["0.4.0", "0.3.0", "0.2.0", "0.1.0"]);
    for version in all {
        workspace.spec(version, &format!("version: {version}"));
    }
    std::thread::scope(|scope| {
        for version in all {
            let workspace = &workspace;
            scope.spawn(move || workspace.ok(&format!("dunnage publish -f {version}.yaml --to pages")));
        }
    });
    assert_eq!(versions(&workspace, "widget-operator"), all);
}

#[cfg(unix)]
#[test]
fn a_publish_that_is_killed_while_it_writes_loses_nothing() {
    let workspace = Workspace::new();
    publish(&workspace, "0.1.0").ok();
    // The index is made the largest file, so that each limit on file size kills the run at a later write.
    let index = workspace.read("pages/index.yaml") + &"# padding\n".repeat(30_000);
    workspace.write("pages/index.yaml", &index);
    workspace.spec("dunnage", "version: 0.2.0");
    for blocks in [1, 20, 250] {
        let script = format!("ulimit -c 0; ulimit -f {blocks}; exec \"$0\" publish --to pages");
        let killed = Output::of(workspace.command("sh -c").arg(script).arg(env!("CARGO_BIN_EXE_dunnage")));
        assert_ne!(killed.code, 0);
        assert_eq!(workspace.read("pages/index.yaml"), index);
    }
    assert!(workspace.path("pages/widget-operator-0.2.0.tgz").exists());
    workspace.ok("dunnage publish --to pages").says("published  chart");
    assert_eq!(versions(&workspace, "widget-operator"), ["0.2.0", "0.1.0"]);
    workspace.ok("ls -A pages").never_says(".dunnage");
}

#[test]
fn a_missing_index_is_made_of_the_archives() {
    let workspace = Workspace::new();
    publish(&workspace, "0.1.0").ok();
    let first = yaml(&workspace.read("pages/index.yaml"))["entries"]["widget-operator"][0].take();
    workspace.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0, appVersion: 1.10, odd: 1}");
    workspace.ok("tar -czf pages/other-1.0.0.tgz other");
    workspace.write("pages/notes.tgz", "no chart");
    std::fs::remove_file(workspace.path("pages/index.yaml")).unwrap();
    publish(&workspace, "0.2.0").ok().says("Leaving pages/notes.tgz out");
    assert_eq!(versions(&workspace, "widget-operator"), ["0.2.0", "0.1.0"]);
    let entries = yaml(&workspace.read("pages/index.yaml"))["entries"].take();
    assert_eq!(entries["widget-operator"][1]["digest"], first["digest"]);
    assert_eq!((&entries["other"][0]["appVersion"], &entries["other"][0]["odd"]), (&"1.10".into(), &Value::Null));
}

#[test]
fn other_charts_entries_stay_as_they_are_written() {
    let block = "  other:\n  # Pinned.\n  - appVersion: 1.10\n    keywords: [on, 0755, 1e3]\n    name: other\n    version: 1.0.0\n";
    let flow = r#""other": [{"appVersion": 1.10, "name": "other", "version": "1.0.0"}]"#;
    for (index, theirs) in [
        (format!("apiVersion: v1\nentries:\n{block}generated: \"2020-01-01T00:00:00Z\"\n"), block),
        (format!("apiVersion: v1\nentries:\n{block}").replace('\n', "\r\n"), &block.replace('\n', "\r\n")),
        (format!(r#"{{"apiVersion": "v1", "entries": {{{flow}}}}}"#), flow),
    ] {
        let workspace = Workspace::new();
        workspace.write("pages/index.yaml", index);
        for version in ["0.2.0", "0.3.0", "0.1.0"] {
            publish(&workspace, version).ok();
        }
        let index = workspace.read("pages/index.yaml");
        assert!(index.contains(theirs) && !index.contains("2020-"), "{index}");
        assert_eq!(versions(&workspace, "widget-operator"), ["0.3.0", "0.2.0", "0.1.0"]);
    }
}

#[cfg(unix)]
#[test]
fn whoever_could_read_the_index_can_read_it_and_the_new_chart_under_any_umask() {
    use std::os::unix::fs::PermissionsExt;
    let workspace = Workspace::new();
    publish(&workspace, "0.1.0").ok();
    workspace.ok("chmod 664 pages/index.yaml");
    workspace.spec("dunnage", "version: 0.2.0");
    let script = "umask 077; exec \"$0\" publish --to pages";
    Output::of(workspace.command("sh -c").arg(script).arg(env!("CARGO_BIN_EXE_dunnage"))).ok();
    for file in ["pages/index.yaml", "pages/widget-operator-0.2.0.tgz"] {
        assert_eq!(workspace.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o664, "{file}");
    }
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link() {
    let workspace = Workspace::new();
    workspace.ok("mkdir pages elsewhere");
    workspace.ok("ln -s ../elsewhere pages/operators");
    publish(&workspace, "0.1.0").refuses("is a symbolic link");
    assert_eq!(workspace.ok("find elsewhere pages -type f").stdout, "");
}

#[test]
fn a_registry_without_its_scheme_is_not_taken_for_a_folder() {
    let workspace = Workspace::new();
    workspace.spec("dunnage", "");
    for to in ["registry.example/acme/charts", "registry.example", "localhost/a", "registry:5000/a", "192.0.2.1/a"] {
        workspace.run(&format!("dunnage publish --to {to}")).refuses(&format!("write oci://{to}, or ./{to}"));
    }
    workspace.run("dunnage publish --to=").refuses("--to is empty");
    workspace.ok("dunnage publish --to pages --dry-run");
    assert_eq!(workspace.ok("ls").stdout, "dunnage.yaml\n");
    for to in ["./team.example", "team.example", "v1.2/charts", ".pages"] {
        workspace.ok(&format!("dunnage publish --to {to}"));
        assert!(workspace.path(to).join("index.yaml").exists());
    }
}

#[test]
fn a_password_in_an_address_is_neither_printed_nor_published() {
    let workspace = Workspace::new();
    workspace.spec("dunnage", "");
    for flags in [
        "--to oci://user:open-sesame@registry.example/team",
        "--to user:open-sesame@registry.example/team",
        "--to pages --url https://user:open-sesame@charts.example",
    ] {
        workspace.run(&format!("dunnage publish {flags}")).refuses("holds a user or a password").never_says("sesame");
    }
}

#[test]
fn a_deprecation_that_a_published_version_would_drop_is_refused() {
    let workspace = Workspace::new();
    publish(&workspace, "0.1.0").ok();
    let deprecate = |version: &str| {
        workspace.spec("dunnage", &format!("{{version: {version}, olm: {{deprecations: {{0.1.0: It loses data.}}}}}}"));
        workspace.run("dunnage publish --to pages")
    };
    deprecate("0.1.0").refuses("must wait for the next `version`");
    deprecate("0.2.0").ok();
    deprecate("0.2.0").ok().never_says("published  ");
    assert!(workspace.read("pages/catalog/widget-operator/catalog.yaml").contains("It loses data."));
}
