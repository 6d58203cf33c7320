//! What is generated, with real Helm and no cluster.

use serde_json::Value;

use super::{assert_renders_alike, change_spec, edit, keep, their_chart};
use crate::support::{Helm, Workspace, charts, documents, find, pages};

const CRD: &str = "CustomResourceDefinition";

fn workspace() -> Option<Workspace> {
    let mut workspace = Workspace::with_helm()?;
    workspace.tag = "acme".into();
    their_chart(&workspace);
    Some(workspace)
}

fn policy(objects: &[Value], crd: &str) -> Value {
    find(objects, CRD, crd)["metadata"]["annotations"]["helm.sh/resource-policy"].clone()
}

#[test]
fn their_values_render_as_before_and_their_switches_work() {
    let Some(mut workspace) = workspace() else { return };
    keep(&workspace, "{}");
    for helm in Helm::BOTH {
        workspace.helm = helm;
        for values in ["", "--set crds.enabled=true,farewell=true,fullnameOverride=x", "--set cogs.enabled=false"] {
            assert_renders_alike(&workspace, "theirs", "out/chart", values);
        }
        workspace.ok("helm lint --strict out/chart --set crds.enabled=true,dunnage.uninstall.enabled=true");
        // The same bytes from either Helm, although the chart has a random password and the date.
        workspace.ok("dunnage generate -f package --out out --check");
    }
    let render = |values: &str| workspace.template(&format!("a out/chart --set crds.enabled=true,{values}"));
    assert_eq!(policy(&render("crds.keep=true"), "widgets"), "keep");
    assert_eq!(policy(&render("crds.keep=false"), "widgets"), Value::Null);
    assert_eq!(policy(&render("crds.keep=false"), "gears"), "keep");
    assert_eq!(policy(&render("crds.keep=false,dunnage.uninstall.enabled=true"), "widgets"), "keep");
    let hook = |more: &str| find(&render(&format!("dunnage.uninstall.enabled=true{more}")), "Job", "uninstall").clone();
    assert_eq!(hook(",dunnage.hooks.shellImage.tag=,dunnage.hooks.kubectlImage.tag="), hook(""));
    assert!(render("dunnage.crds.policy=skip").iter().all(|object| object["kind"] != CRD));
    assert!(render("replicas=1").iter().all(|object| object["metadata"]["annotations"]["helm.sh/hook"].is_null()));
    workspace.ok("helm template a out/chart --set crds.enabled=true -s templates/crds.yaml").says("9007199254740993");
    workspace.run("helm template a out/chart --set replica=2").refuses("replica");
    workspace.run("helm template a out/chart --set dunnage.uninstall.enable=true").refuses("enable");
    workspace.ok("helm show values out/chart").says("# Every namespace, if empty.").says("# dunnage:");
    let files = "out/chart/charts/dunnage/files";
    workspace.ok(&format!("shellcheck -x -a -P {files} {files}/kept.sh"));
}

#[test]
fn chart_and_bundle_follow_the_authors_edits() {
    let Some(workspace) = workspace() else { return };
    workspace.ok("dunnage import theirs --out plain").says("Its 8 values").says("--keep-chart");
    workspace.ok("dunnage import theirs --keep-chart --out package").says("crds.enabled=true").says("Secret/acme-acme");
    assert!(workspace.read("package/dunnage.yaml").contains("path: ../theirs"));
    change_spec(&workspace, "{targets: [], crds: [{name: widgets.@.test, listing: [{displayName: Fine Widget}]}]}");
    workspace.ok("dunnage generate -f package --out out");
    workspace.ok("dunnage check package");
    workspace.write("theirs/templates/old.bak", "{{ broken");
    workspace.ok("dunnage generate -f package --out out --check");

    edit(&workspace, "theirs/templates/operator.yaml", "[configmaps]", "[configmaps, services]");
    edit(&workspace, "theirs/Chart.yaml", "\nversion: 1.0.0", "\nversion: v1.1.0");
    workspace.run("dunnage generate -f package --out out --check").refuses("clusterserviceversion.yaml");
    workspace.ok("dunnage generate -f package --out out");
    let csv = workspace.read("out/bundle/manifests/acme.clusterserviceversion.yaml");
    assert!(
        ["- services", "name: acme.v1.1.0", "Fine Widget", "olm.targetNamespaces"].iter().all(|it| csv.contains(it)),
        "{csv}"
    );
    assert_eq!(documents(&workspace.read("out/chart/Chart.yaml"))[0]["version"], "v1.1.0");

    workspace.ok("dunnage publish -f package --to ./pages");
    edit(&workspace, "theirs/Chart.yaml", "v1.1.0", "v1.2.0");
    edit(&workspace, "theirs/templates/crds.yaml", "type: integer, default: 9007199254740993", "type: string");
    workspace.run("dunnage publish -f package --to ./pages").refuses("breaking changes from the chart acme v1.1.0");
    workspace.run("dunnage check package --against pages").refuses("seed");

    workspace.write(
        "theirs/templates/agent.yaml",
        "{apiVersion: batch/v1, kind: CronJob, metadata: {name: sweep}, spec: {}}",
    );
    workspace.run("dunnage generate -f package --out out").refuses("would lack CronJob/sweep").says("chartOnly");
}

#[test]
fn a_crds_folder_stays_where_the_chart_needs_it_first() {
    let Some(workspace) = workspace() else { return };
    let folder = workspace.path("out/chart/charts/gears/crds/gears.yaml");
    keep(&workspace, "{}");
    assert!(!folder.exists());
    keep(&workspace, "chart: {base: {leaveCrdFolders: true}}");
    assert!(folder.exists());
    for need in [
        "apiVersion: @.test/v1",
        "helm.sh/hook: pre-install",
        "{{ $files := .Files }}\n{{ $files.Get \"crds/gears.yaml\" }}",
    ] {
        workspace.write("theirs/templates/need.yaml", format!("{{{{- if false }}}}\n{need}\n{{{{- end }}}}"));
        keep(&workspace, "{}");
        assert!(folder.exists(), "{need}");
    }
    assert_renders_alike(&workspace, "theirs", "out/chart", "");
}

#[test]
fn archives_first_generation_charts_and_files_as_people_save_them_are_kept() {
    let Some(workspace) = workspace() else { return };
    workspace.write("theirs/charts/gears/templates/crd.yaml", r#"{{ tpl (.Files.Get "conf/crd.yaml") . }}"#);
    let crd =
        workspace.read("theirs/charts/gears/crds/gears.yaml").replace("{{ Not a template }}", "{{ .Release.Name }}");
    workspace.write("theirs/charts/gears/conf/crd.yaml", crd.replace("gears", "axles").replace("Gear", "Axle"));
    workspace.ok("helm package theirs/charts/gears -d theirs/charts");
    std::fs::remove_dir_all(workspace.path("theirs/charts/gears")).unwrap();
    let metadata = workspace.read("theirs/Chart.yaml").replace("apiVersion: v2", "apiVersion: v1");
    let (metadata, requirements) = metadata.split_at(metadata.find("dependencies:").unwrap());
    workspace.write("theirs/Chart.yaml", metadata);
    workspace.write("theirs/requirements.yaml", requirements);
    for path in ["theirs/templates/crds.yaml", "theirs/values.yaml", "theirs/values.schema.json"] {
        workspace.write(path, format!("\u{feff}{}", workspace.read(path).replace('\n', "\r\n").trim_end()));
    }
    workspace.write("theirs/templates/dunnage.yaml", charts::config_map("a", "named-like-the-spec", ""));
    workspace.ok("helm package theirs");
    workspace.ok("dunnage import acme-1.0.0.tgz --keep-chart --out package --set password=correct-horse");
    assert!(!workspace.read("package/dunnage.yaml").contains("correct-horse"));
    // Output inside the chart's folder is no part of the chart.
    workspace.ok("dunnage generate -f package --out package/chart/dist");
    workspace.ok("dunnage generate -f package --out package/chart/dist --check");
    let ours = "package/chart/dist/chart";
    assert_renders_alike(&workspace, "theirs", ours, "--set crds.enabled=true");
    let objects = workspace.template(&format!("a {ours} --set crds.enabled=true"));
    for crd in ["widgets", "gears", "axles"] {
        assert_eq!(find(&objects, CRD, crd)["metadata"]["labels"]["dunnage.dev/package"], "acme");
    }
}

#[test]
fn the_hook_reaches_only_as_far_as_the_values_are_known_to_say() {
    let Some(workspace) = workspace() else { return };
    let reach = |values: &str| {
        let objects = workspace.template(&format!("a out/chart -n home --set dunnage.uninstall.enabled=true {values}"));
        let variables = &find(&objects, "Job", "uninstall")["spec"]["template"]["spec"]["containers"][0]["env"];
        let drains = variables.as_array().unwrap().iter().find(|variable| variable["name"] == "DRAINS").unwrap();
        format!("{} {}", drains["value"].as_str().unwrap(), find(&objects, "ConfigMap", "dunnage-a")["data"]["watch"])
    };
    keep(&workspace, "{}");
    assert_eq!(reach("--set watchNamespace=team"), r#"home "*""#);
    keep(&workspace, "chart: {base: {watch: {namespaces: watchNamespace, otherwiseAll: true}}}");
    assert_eq!(reach(""), r#"* "*""#);
    assert_eq!(reach(r"--set watchNamespace=b\,a"), r#"a,b "a,b""#);
    assert_eq!(reach(r#"--set-json watchNamespace="{{.Release.Namespace}}""#), r#"home "*""#);
}

#[test]
fn what_cannot_be_kept_is_refused_with_the_reason() {
    let Some(workspace) = workspace() else { return };
    keep(&workspace, "{}");
    let spec = workspace.read("package/dunnage.yaml");
    for (changes, words) in [
        ("chart: {base: {watch: {namespaces: watchNamespaces}}}", "Did you mean `watchNamespace`?"),
        ("chart: {base: {path: ../absent}}", "has no Chart.yaml"),
        ("chart: {base: {path: ../out/chart}}", "name the chart that you edit"),
        ("chart: {base: {valeus: {}}}", "Did you mean `values`?"),
        ("crds: [{name: widget.@.test}]", "Did you mean `widgets.acme.test`?"),
        ("objects: [{file: more.yaml}]", "this is the chart's"),
        ("name: other", "named after its chart"),
    ] {
        change_spec(&workspace, changes);
        workspace.run("dunnage generate -f package --out out").refuses(words);
        workspace.write("package/dunnage.yaml", &spec);
    }
    workspace.run("dunnage import out/chart --keep-chart --out again").refuses("dunnage generated");
    workspace.run("dunnage import out/chart --out again").refuses("dunnage generated");
    workspace.run("dunnage import theirs/charts/gears/crds --keep-chart --out again").refuses("is not a chart");
    edit(&workspace, "theirs/values.schema.json", r#""farewell""#, r#""dunnage": {}, "farewell""#);
    edit(&workspace, "theirs/values.yaml", "farewell:", "dunnage: {}\nfarewell:");
    workspace.run("dunnage generate -f package --out out").refuses("rename yours");
    std::fs::remove_dir_all(workspace.path("theirs/charts")).unwrap();
    workspace.run("dunnage generate -f package --out out").refuses("helm dependency build");
}

#[test]
fn generating_over_the_authors_own_chart_changes_nothing() {
    let Some(workspace) = workspace() else { return };
    std::fs::rename(workspace.path("theirs"), workspace.path("chart")).unwrap();
    let before = workspace.read("chart/templates/crds.yaml");
    workspace.ok("dunnage import chart --keep-chart");
    workspace.run("dunnage generate --out .").refuses("dunnage did not write it");
    assert_eq!(workspace.read("chart/templates/crds.yaml"), before);
}

#[test]
fn the_page_on_keeping_a_chart_prints_what_it_shows() {
    let Some(workspace) = workspace() else { return };
    std::fs::create_dir(workspace.path("charts")).unwrap();
    std::fs::rename(workspace.path("theirs"), workspace.path("charts/operator")).unwrap();
    let [step] = pages::steps("docs/keep-chart.md", "Make the package");
    step.exits(&workspace, 0);
}

#[test]
fn the_kubebuilder_tutorial_runs_and_its_check_sees_a_pull_requests_changes() {
    let Some(workspace) = workspace() else { return };
    // Its dependency is an archive that git ignores.
    workspace.ok("helm package theirs/charts/gears -d theirs/charts");
    std::fs::remove_dir_all(workspace.path("theirs/charts/gears")).unwrap();
    workspace.write(".gitignore", ".home\n/dist/chart/charts\n");
    std::fs::create_dir(workspace.path("dist")).unwrap();
    std::fs::rename(workspace.path("theirs"), workspace.path("dist/chart")).unwrap();
    for command in ["init --initial-branch=main", "config user.name test", "config user.email test"] {
        workspace.ok(&format!("git {command}"));
    }
    let [start, commit, check] = pages::blocks("docs/from-kubebuilder.md", "sh").try_into().unwrap();
    pages::shell(&workspace, &start).ok();
    pages::shell(&workspace, &commit).ok();
    workspace.ok("actionlint .github/workflows/dunnage.yaml");
    assert!(workspace.read(".github/workflows/dunnage.yaml").contains("generate --check --out packaged"));
    pages::shell(&workspace, &check).ok().says("0 errors");
    edit(&workspace, "dist/chart/templates/operator.yaml", "[configmaps]", "[configmaps, secrets]");
    edit(&workspace, "dist/chart/templates/crds.yaml", "type: integer, default: 9007199254740993", "type: string");
    edit(&workspace, "dist/chart/values.yaml", "farewell: false", "");
    edit(&workspace, "dist/chart/values.schema.json", r#""farewell""#, r#""goodbye""#);
    let found = pages::shell(&workspace, &check).refuses("crd-breaking-change").says("new-permission");
    found.says("removed-value").says("gears-1.0.0.tgz stands in");
}
