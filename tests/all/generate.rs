//! The spec, and the files that `generate` writes. No cluster and no Helm.

use std::fs;

use dunnage::{Crd, Spec, Workload};
use serde_json::{Value, json};

use crate::support::{Workspace, charts, damaged, items, yaml};

const MINIMAL: &str = "\
apiVersion: dunnage/v1
name: small
version: 0.1.0
workloads:
  - name: manager
    pod:
      containers:
        - name: manager
          image: example.com/small:1
";

fn csv(workspace: &Workspace) -> Value {
    yaml(&workspace.read("dist/bundle/manifests/small.clusterserviceversion.yaml"))
}

fn generate(spec: impl AsRef<[u8]>) -> (Workspace, crate::support::Output) {
    let workspace = Workspace::new();
    workspace.write_exactly("dunnage.yaml", spec);
    let output = workspace.run("dunnage generate");
    (workspace, output)
}

#[test]
fn the_starter_generates_at_once_and_is_never_overwritten() {
    let workspace = Workspace::new();
    workspace.ok("dunnage init --out mine --name on");
    workspace.ok("dunnage generate -f mine/dunnage.yaml --out dist").says("AllNamespaces");
    workspace.write("mine/dunnage.yaml", "edited");
    workspace.run("dunnage init --out mine").refuses("exists");
    assert_eq!(workspace.read("mine/dunnage.yaml"), "edited");
}

#[test]
fn install_modes_follow_from_watch() {
    for (watch, expected) in [
        ("{}", "OwnNamespace"),
        ("{namespaces: single}", "OwnNamespace SingleNamespace"),
        ("{namespaces: list, all: true}", "OwnNamespace SingleNamespace MultiNamespace AllNamespaces"),
        ("{namespaces: none, all: true}", "AllNamespaces"),
    ] {
        let (workspace, output) = generate(format!("{MINIMAL}watch: {watch}"));
        output.ok();
        let csv = csv(&workspace);
        let modes = items(&csv["spec"]["installModes"]).iter().filter(|mode| mode["supported"] == true);
        assert_eq!(modes.map(|mode| mode["type"].as_str().unwrap()).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_container_gets_a_limit_for_each_request_and_no_other() {
    let more = "          resources: {requests: {cpu: 1, ephemeral-storage: 1Gi}, limits: {cpu: 2}}\n      initContainers: [{name: first, image: a}]";
    let (workspace, output) = generate(format!("{MINIMAL}{more}"));
    output.ok();
    let pod = &csv(&workspace)["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"];
    assert_eq!(
        pod["containers"][0]["resources"]["limits"].to_string().replace('"', ""),
        "{cpu:2,ephemeral-storage:1Gi}"
    );
    assert_eq!(pod["initContainers"][0]["resources"], json!({}));
    let report = workspace.ok("dunnage check --strict -o json").json();
    let [advice] = items(&report["findings"]) else { panic!("{report}") };
    assert_eq!(
        (&advice["rule"], &advice["path"]),
        (&json!("no-resources"), &json!("workloads[0].pod.initContainers[0]"))
    );
}

#[test]
fn all_problems_come_together_with_line_and_suggestion() {
    let more = "          livenesProbe: {}\n          resources: {requests: {cpu: 2}, limits: {cpu: 500m}}\nwatch: {namespaces: lst}\noperands: [{apiVersion: v1, kind: Secret}]";
    let output = generate(format!("{MINIMAL}{more}")).1.refuses("4 problems");
    let output = output
        .says("dunnage.yaml:10: workloads[0].pod.containers[0].livenesProbe")
        .says("`livenessProbe`")
        .says("`list`");
    output
        .says("dunnage.yaml:11: workloads[0].pod.containers[0].resources.requests.cpu: the request")
        .says("an empty selector");
}

#[test]
fn a_spec_built_in_rust_gets_the_same_checks() {
    let pod = json!({"containers": [{"name": "a", "image": "a", "imagePulPolicy": "Never"}]});
    let error = Spec::new("a", "1.0")
        .workload(Workload::deployment("a", pod))
        .crd(Crd::file("absent.yaml"))
        .render()
        .unwrap_err()
        .to_string();
    assert!(["`imagePullPolicy`", "not semver", "absent.yaml"].iter().all(|words| error.contains(words)), "{error}");
}

#[test]
fn a_cluster_scoped_crd_must_be_meant() {
    let crd = charts::crd("Thing").replace('@', "a").replace("Namespaced", "Cluster");
    generate(format!("{MINIMAL}crds: [{{definition: {crd}}}]")).1.refuses("clusterScoped: true");
    generate(format!("{MINIMAL}crds: [{{definition: {crd}, clusterScoped: true}}]")).1.ok();
}

#[test]
fn a_sample_must_fit_its_crd() {
    let schema = "{type: object, properties: {size: {type: integer}}, x-kubernetes-validations: [{rule: 'self.size < 5', message: too big}]}";
    let crd = charts::crd_with("Thing", schema).replace('@', "a");
    for (spec, words) in [("{size: big}", "spec.size"), ("{sise: 1}", "did you mean `size`"), ("{size: 7}", "too big")]
    {
        let sample = format!("{{apiVersion: a.test/v1, kind: Thing, metadata: {{name: a}}, spec: {spec}}}");
        generate(format!("{MINIMAL}crds: [{{definition: {crd}, samples: [{sample}]}}]")).1.refuses(words);
    }
}

#[test]
fn only_our_own_files_are_replaced_or_removed() {
    let workspace = Workspace::new();
    workspace.package("out", "objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}}]");
    workspace.ok("dunnage generate -f out.yaml --out out --check");
    workspace.write("out/chart/mine.txt", "mine\n");
    workspace.run("dunnage generate -f out.yaml --out out --check").refuses("--- a/chart/mine.txt");
    workspace.spec("out", "version: 0.2.0");
    workspace.run("dunnage generate -f out.yaml --out out --check").refuses("+version: \"0.2.0\"");
    assert!(workspace.path("out/chart/templates/objects/extra.configmap.yaml").exists(), "--check wrote");
    workspace.ok("dunnage generate -f out.yaml --out out");
    assert!(!workspace.path("out/chart/templates/objects").exists());
    assert_eq!(workspace.read("out/chart/mine.txt"), "mine\n");
    workspace.write("other/chart/Chart.yaml", "mine");
    workspace.run("dunnage generate -f out.yaml --out other").refuses("did not write it");
    assert_eq!(fs::read_dir(workspace.path("other")).unwrap().count(), 1);
}

#[test]
fn a_failed_run_leaves_the_old_output_whole() {
    let workspace = Workspace::new();
    workspace.package("out", "");
    workspace.spec(
        "next",
        "{version: 0.2.0, objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}}]}",
    );
    workspace.write("out/chart/templates/objects", "a file where a folder is due");
    workspace.run("dunnage generate -f next.yaml --out out").exits(1);
    fs::remove_file(workspace.path("out/chart/templates/objects")).unwrap();
    workspace.ok("dunnage generate -f out.yaml --out out --check");
}

#[test]
fn no_name_writes_outside_the_output() {
    let workspace = Workspace::new();
    workspace.write("a.txt", "a");
    workspace.spec("spec", "chart: {files: {../../escaped: a.txt}}");
    workspace.run("dunnage generate -f spec.yaml --out deep/out").refuses("would leave the output folder");
    workspace.package(
        "out",
        "objects: [{object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ../../../x}}}]",
    );
    assert!(workspace.path("out/chart/templates/objects/x.role.yaml").exists());
}

#[test]
fn a_file_as_people_save_it_gives_the_same_bytes() {
    let plain = format!("{MINIMAL}      volumes: [{{name: a, secret: {{secretName: a, defaultMode: 493}}}}]\n");
    let (clean, output) = generate(&plain);
    output.ok();
    for saved in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("---\n# a comment\n---\n{plain}---\n"),
        plain.replace("493", "0755"),
        plain
            .replace("secretName: a, defaultMode: 493", "secretName: *a, <<: {defaultMode: 493}")
            .replace("{name: a", "{name: &a a"),
        serde_json::to_string_pretty(&yaml(&plain)).unwrap(),
    ] {
        clean.write_exactly("dunnage.yaml", &saved);
        clean.ok("dunnage generate --check");
    }
}

#[test]
fn an_ambiguous_file_gets_line_and_cause() {
    generate(MINIMAL.replace("0.1.0", "1.10")).1.refuses("dunnage.yaml:3").says("uote");
    generate(format!("{MINIMAL}name: again")).1.refuses("dunnage.yaml:10: duplicate");
    generate(MINIMAL.replace("    pod:", "\tpod:")).1.refuses("tab");
    generate(
        MINIMAL
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .fold(vec![0xff, 0xfe], |bytes, byte| [bytes, vec![byte]].concat()),
    )
    .1
    .refuses("UTF-8");
    generate(MINIMAL.replace("name: small", "name:\u{a0}small")).1.refuses("no-break space");
    generate(format!("```yaml\n{MINIMAL}```")).1.refuses("Markdown fence");
    generate(MINIMAL.replace("dunnage/v1", "dunnage/v2")).1.refuses("upgrade dunnage");
}

#[test]
fn no_damaged_spec_panics() {
    let workspace = Workspace::new();
    workspace.spec("whole", "{webhooks: [{name: a.b.c, type: validating, path: /, rules: [{apiGroups: [a]}]}], objects: [{object: {apiVersion: a/v1, kind: B, metadata: {name: c, labels: {d: e}}}, target: helm}]}");
    let mut refused = 0;
    for (spec, damage) in damaged(&yaml(&workspace.read("whole.yaml")), 250) {
        workspace.write_exactly("damaged.yaml", spec.to_string());
        let outcome = std::panic::catch_unwind(|| {
            Spec::load(workspace.path("damaged.yaml")).and_then(|spec| spec.render()).is_err()
        });
        refused += usize::from(outcome.unwrap_or_else(|_| panic!("{damage}")));
    }
    assert!(refused > 80, "{refused}");
}

#[test]
fn usage_errors_exit_2_and_help_has_examples() {
    let workspace = Workspace::new();
    for line in [
        "dunnage",
        "dunnage uninstall",
        "dunnage uninstall a --timeout 5",
        "dunnage uninstall A,b",
        "dunnage generate --frobnicate",
    ] {
        workspace.run(line).exits(2);
    }
    workspace.ok("dunnage uninstall --help").says("Examples:").never_says("\u{1b}");
    workspace.ok("dunnage completions bash").says("--strip-finalizers");
    workspace.ok("dunnage manual --man man");
    assert!(workspace.read("man/dunnage-uninstall.1").contains(".TH"));
}
