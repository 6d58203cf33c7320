//! `check --against`: what an upgrade changes, with the earlier version in git, in a folder or in a registry.

use super::rules;
use crate::support::{Output, Server, Workspace, charts, small_spec::write_spec};

const OLD: &str = "
targets: [helm, olm, manifests]
watch: {namespaces: single, all: true}
crds: [{file: things.yaml}]
values: {level: {type: string, default: info}, cache.size: {type: integer, default: 1}, cache.port: {type: integer, default: 2}}
workloads: {'0': {roleFiles: [rbac/role.yaml], pod: {nodeSelector: {disk: ssd}}}}
";
const BREAKING: &str = "
targets: [helm, olm, manifests]
version: 1.3.0
watch: {namespaces: own, all: true}
crds: [{file: things.yaml}]
values: {level: {type: string, default: info}, cache.size: {type: integer, default: 1}}
workloads: {'0': {roleFiles: [rbac/role.yaml], selector: {app: a}}}
";
const ALL_FOUR: &str = "changed-selector dropped-install-mode new-permission no-resources removed-value";
const READS: &str = "{apiGroups: [''], resources: [pods], verbs: [get, list]}";
const WRITES: &str = "{apiGroups: [''], resources: [pods], verbs: [list, delete]}";

fn write_package(workspace: &Workspace, changes: &str, rules: &str) {
    write_spec(workspace, changes);
    let head = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: a}";
    workspace.write("rbac/role.yaml", format!("{head}\nrules: [{rules}]"));
}

fn commit(workspace: &Workspace, tag: &str) {
    workspace.ok("git add --all");
    workspace.ok("git -c user.name=a -c user.email=a@example.com commit --quiet --allow-empty -m a");
    workspace.ok(&format!("git tag {tag}"));
}

#[track_caller]
fn assert_finds_each_change_once(output: Output) {
    output
        .refuses("the ServiceAccount a-manager may now delete pods wherever the operator watches")
        .says("the value cache.port is removed")
        .says("the chart no longer supports SingleNamespace")
        .says("the bundle no longer supports SingleNamespace")
        .says("to app=a")
        .says("1 warning,")
        .never_says("nodeSelector")
        .never_says("compared");
}

#[test]
fn a_git_revision_gives_the_spec_and_its_files_as_they_were() {
    let workspace = Workspace::new();
    write_package(&workspace, OLD, READS);
    workspace.run("dunnage check --against main").refuses("git cannot look it up");
    workspace.ok("git init --quiet");
    workspace.write(".git/info/exclude", "*");
    commit(&workspace, "empty");
    workspace.write(".git/info/exclude", "");
    workspace.write(".gitattributes", "rbac export-ignore");
    workspace.ok("dunnage generate");
    commit(&workspace, "first");
    workspace.ok("dunnage check --strict --against HEAD").never_says("warning:");
    workspace
        .ok("dunnage check --against empty")
        .says("empty has no dunnage.yaml, so there is nothing to compare with");

    write_package(&workspace, BREAKING, WRITES);
    let status = workspace.ok("git status --porcelain").stdout;
    assert_finds_each_change_once(workspace.run("dunnage check --against first"));
    assert_eq!(rules(&workspace.run("dunnage check . --against HEAD -o json")), ALL_FOUR);
    Output::of(
        workspace.command("dunnage check -f ../dunnage.yaml --against HEAD").current_dir(workspace.path("rbac")),
    )
    .refuses("cache.port");
    assert_eq!(workspace.ok("git status --porcelain").stdout, status);
    workspace.run("dunnage check --against first:dist/bundle").refuses("may now delete pods").never_says("cache.port");
    workspace.run("dunnage check dist/bundle --against first:./dunnage.yaml").ok().never_says("warning:");
    for (revision, words) in
        [("absent", "nor a commit"), ("--output=a", "nor a commit"), ("HEAD:/etc", "not a path in")]
    {
        workspace.run(&format!("dunnage check --against={revision}")).refuses(words);
    }
    write_package(&workspace, &format!("{OLD}\n---\ncrds: []"), READS);
    workspace
        .run("dunnage check --against first")
        .refuses("  first:things.yaml:1: CustomResourceDefinition things.a.test");
}

#[test]
fn only_a_wider_permission_is_new() {
    let workspace = Workspace::new();
    let rule = |resource: &str, more: &str| {
        format!("[{{apiGroups: [apps], resources: ['{resource}'], verbs: [get], {more}}}]")
    };
    let (any, named) = (rule("deployments", ""), rule("deployments", "resourceNames: [a]"));
    let (scale, optional) = (rule("deployments/scale", ""), rule("deployments", "when: more"));
    for (old, new, words) in [
        (format!("rules: {}", rule("*", "")), format!("rules: {any}"), ""),
        (format!("rules: {}", rule("*/scale", "")), format!("rules: {scale}"), ""),
        (format!("clusterRules: {any}"), format!("ownRules: {named}"), ""),
        (format!("rules: {any}"), format!("name: renamed, rules: {any}"), ""),
        (format!("rules: {named}"), format!("rules: {any}"), "may now get deployments.apps wherever"),
        (format!("ownRules: {any}"), format!("rules: {any}"), "deployments.apps wherever"),
        (format!("rules: {any}"), format!("clusterRules: {any}"), "deployments.apps in the whole cluster"),
        (format!("rules: {any}"), format!("rules: {scale}"), "deployments.apps/scale"),
        (format!("rules: {optional}"), format!("rules: {any}"), "deployments.apps"),
        (String::new(), format!("rules: {optional}"), "deployments.apps"),
    ] {
        let write = |fields: &str| {
            let values = "{more: {type: boolean, default: false}}";
            write_spec(
                &workspace,
                &format!("{{targets: [manifests], values: {values}, workloads: {{'0': {{{fields}}}}}}}"),
            );
        };
        write(&old);
        workspace.write_exactly("old.yaml", workspace.read("dunnage.yaml"));
        write(&new);
        workspace.run("dunnage check --strict --against old.yaml").exits(i32::from(!words.is_empty())).says(words);
    }
}

#[test]
fn a_published_version_is_compared_like_with_like() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    let team = format!("oci://{}/team", registry.host);
    write_package(&workspace, OLD, READS);
    workspace
        .run(&format!("dunnage check --against {team}/a --plain-http"))
        .refuses("has no version of a up to this one");
    for to in ["pages".to_owned(), format!("{team} --plain-http")] {
        write_package(&workspace, OLD, READS);
        workspace.ok(&format!("dunnage publish --to {to}"));
        workspace.ok(&format!("dunnage check --strict --against {to}")).never_says("warning:");
        write_package(&workspace, BREAKING, WRITES);
        assert_finds_each_change_once(workspace.run(&format!("dunnage check --against {to}")));
    }
    workspace
        .run(&format!("dunnage check --against {team}/a:1.2.0 --plain-http"))
        .refuses("the value cache.port is removed");
    Output::of(workspace.command("dunnage check --against pages").env("DUNNAGE_HELM", "no-helm"))
        .refuses("the value cache.port is removed")
        .says("the permissions and selectors of pages/a-1.2.0.tgz could not be compared");
    workspace.ok("dunnage generate");
    assert_eq!(rules(&workspace.run("dunnage check dist --against pages -o json")), ALL_FOUR);
}

#[test]
fn charts_that_dunnage_did_not_write_are_compared_too() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: '{{ .Release.Name }}'}, \
                   roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: a}]}";
    let old = "{image: {tag: a, pullPolicy: b}, podLabels: {a: b}, extra: {a: b}, legacy: {a: b}}";
    let workload = charts::deployment("a", 1, "true", "");
    charts::chart(&workspace, "old", &[("values.yaml", old), ("templates/a.yaml", &workload)]);
    let objects = format!("{}\n---\n{binding}", workload.replace("run: a", "run: b"));
    charts::chart(
        &workspace,
        "new",
        &[("values.yaml", "{image: {tag: a}, podLabels: {c: d}, extra: {}}"), ("templates/a.yaml", &objects)],
    );
    workspace
        .run("dunnage check new --against old")
        .refuses("its selector changes from run=a to run=b")
        .says("the value image.pullPolicy is removed")
        .says("the value legacy is removed")
        .says("may now use the ClusterRole cluster-admin in the whole cluster")
        .says("3 errors");
}

#[test]
fn workloads_of_one_name_are_each_compared_with_their_own_earlier_self() {
    let workspace = Workspace::new();
    let write = |file: &str, labels: &[&str]| {
        let workload = |(index, label): (usize, &&str)| {
            let placed = format!("metadata: {{name: a, namespace: n{index}}}");
            let workload = charts::deployment("a", 1, "true", "").replace("metadata: {name: a}", &placed);
            format!("---\n{}\n", workload.replace("run: a", &format!("run: {label}")))
        };
        workspace.write(file, labels.iter().enumerate().map(workload).collect::<String>());
    };
    write("old.yaml", &["one", "two"]);
    write("more.yaml", &["one", "two", "three"]);
    write("changed.yaml", &["one", "other"]);
    workspace.ok("dunnage check more.yaml --against old.yaml");
    workspace.run("dunnage check changed.yaml --against old.yaml").refuses("from run=two to run=other").says("1 error");
}
