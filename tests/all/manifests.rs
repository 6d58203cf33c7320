//! Plain manifests, judged by Helm, kustomize and a cluster.

use std::collections::BTreeMap;

use dunnage::{Manifests, Spec, Target};
use serde_json::{Value, json};

use crate::{
    chart_render::EVERYTHING,
    chart_values::{IMAGES, SWITCHED, TYPED},
    import::{differences, objects_in},
    support::{
        Helm, Output, Sandbox, Server, Workspace, charts, corpus, documents, find, items, project,
        small_spec::write_spec,
    },
};

const BOTH: &str = "targets: [helm, manifests]";
const WEBHOOKS: &str = "
watch: {namespaces: own, all: true}
crds: [{file: things.yaml}]
accounts: [{name: runner, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}]
webhooks:
  - {name: convert.a.test, type: conversion, path: /convert, crds: [things.a.test]}
  - {name: mutate.a.test, type: mutating, path: /mutate, rules: [{apiGroups: [a.test], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
workloads:
  '0':
    leaderLease: a
    rules: [{apiGroups: [''], resources: [nodes, pods], verbs: [list]}]
    pod: {containers: {'0': {imagePullPolicy: Always, args: ['--home=${dunnage.namespace}']}}, initContainers: [{name: init, image: '${dunnage.image}'}]}
objects:
  - {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: home}, data: {url: 'a.${dunnage.namespace}.svc', text: '$${dunnage.namespace}'}}}
";

fn installed(workspace: &Workspace, folder: &str) -> Vec<Value> {
    objects_in(workspace, &workspace.path(&format!("{folder}/manifests/install.yaml")))
}

/// By kind, namespace and name, without what only Helm needs. A hash of the content is each form's own.
fn comparable(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let mut by_name = BTreeMap::new();
    for mut object in objects {
        let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
        let policy = annotations["helm.sh/hook-delete-policy"].as_str().unwrap_or_default();
        let is_helms = policy.contains("hook-succeeded")
            || labels["dunnage.dev/hook"].is_string()
            || labels["dunnage.dev/marker"].is_string();
        if is_helms || object["kind"] == "Namespace" {
            continue;
        }
        for pointer in ["/metadata/labels", "/metadata/annotations", "/spec/template/metadata/annotations"] {
            if let Some(Value::Object(entries)) = object.pointer_mut(pointer) {
                entries.retain(|key, value| {
                    let is_helms = key.starts_with("helm.sh/") || *value == "Helm" || key == "argocd.argoproj.io/hook";
                    !is_helms && key != "checksum/values"
                });
            }
        }
        let name = format!("{} {} {}", object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]);
        assert!(by_name.insert(name.clone(), object).is_none(), "{name} is there twice");
    }
    by_name
}

#[track_caller]
fn assert_same(one: Vec<Value>, other: Vec<Value>) {
    let (one, other) = (comparable(one), comparable(other));
    assert_eq!(Vec::from_iter(one.keys()), Vec::from_iter(other.keys()));
    for (name, object) in &one {
        let mut found = Vec::new();
        differences(object, &other[name], "", &mut found);
        assert!(found.is_empty(), "{name} differs in {found:?}");
    }
}

/// `release` is the package's name and the manifests' namespace, as Helm's arguments.
#[track_caller]
fn assert_equals_chart(workspace: &Workspace, folder: &str, release: &str, flags: &str) {
    let has_certificate = workspace.read(&format!("{folder}/chart/values.yaml")).contains("certificates: selfSigned");
    let certificates = if has_certificate { "--set webhooks.certificates=certManager" } else { "" };
    let line = format!("helm template {release} {folder}/chart --set hooks.enabled=false {certificates} {flags}");
    workspace.write_exactly("rendered.yaml", workspace.ok(&line).stdout);
    assert_same(objects_in(workspace, &workspace.path("rendered.yaml")), installed(workspace, folder));
}

#[test]
fn they_are_the_chart_at_its_defaults() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let release = "widget-operator -n widget-operator-system";
    workspace.package("example", BOTH);
    assert_equals_chart(&workspace, "example", release, "");
    workspace.package("all", &format!("{EVERYTHING}\n---\n{BOTH}"));
    assert_equals_chart(&workspace, "all", release, "");
    workspace.package(
        "set",
        &format!("{BOTH}\nmanifests: {{namespace: b, watchAll: true, values: {{agent.enabled: true}}}}"),
    );
    assert_equals_chart(&workspace, "set", "widget-operator -n b", "--set watch.all=true,agent.enabled=true");
    for changes in [TYPED, SWITCHED, IMAGES, WEBHOOKS] {
        write_spec(&workspace, &format!("{changes}\n---\n{BOTH}"));
        workspace.ok("dunnage generate");
        assert_equals_chart(&workspace, "dist", "a -n a-system", "");
    }
    let long = "a-name-that-is-far-too-long-for-the-stem-of-a-name";
    write_spec(&workspace, &format!("{WEBHOOKS}\n---\n{BOTH}\nname: {long}"));
    workspace.ok("dunnage generate --out long");
    assert_equals_chart(&workspace, "long", &format!("{long} -n {long}-system"), "");
}

#[test]
fn a_spec_in_rust_gives_the_same() {
    let workspace = Workspace::new();
    workspace.package(
        "out",
        "{targets: [olm, manifests], manifests: {namespace: b, watchAll: true, values: {fault: no-owner}}}",
    );
    let settings = Manifests::default().namespace("b").watch_all(true).value("fault", "no-owner");
    let spec = Spec::load(project("examples/widget-operator/dunnage.yaml")).unwrap();
    let files = spec.targets([Target::Olm, Target::Manifests]).manifests(settings).render().unwrap();
    assert_eq!(files.diff(workspace.path("out")).unwrap(), "");
}

#[test]
fn those_of_imported_operators_are_their_charts_too() {
    let (Some(corpus), Some(workspace)) = (corpus(), Workspace::with_helm()) else { return };
    let quick = ["yunikorn", "metallb", "submarine"];
    let all = crate::import::MANIFESTS.into_iter();
    for (name, namespace) in all.filter(|(name, _)| crate::support::is_full_run() || quick.contains(name)) {
        let source = corpus.join(format!("manifests/{name}/install.yaml"));
        Output::of(workspace.command(&format!("dunnage import --name {name} --out {name}")).arg(source)).ok();
        let mut spec = documents(&workspace.read(&format!("{name}/dunnage.yaml"))).remove(0);
        (spec["targets"], spec["manifests"]) = (json!(["helm", "manifests"]), json!({"namespace": namespace}));
        workspace.write_exactly(&format!("{name}/dunnage.yaml"), spec.to_string());
        workspace.ok(&format!("dunnage generate -f {name} --out {name}/dist"));
        assert_equals_chart(&workspace, &format!("{name}/dist"), &format!("{name} -n {namespace}"), "");
        let built = workspace.ok(&format!("kubectl kustomize {name}/dist/manifests")).stdout;
        assert_eq!(documents(&built).len(), installed(&workspace, &format!("{name}/dist")).len(), "{name}");
    }
}

#[test]
fn kustomize_moves_them_to_another_namespace() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let overlay = "namespace: moved\nresources: [../dist/manifests]\n";
    let build = |folder: &str| {
        let built = workspace.ok(&format!("kubectl kustomize {folder}")).stdout;
        // The marker says which namespace it was written for, and whoever reads it moves the rest.
        let mut others = built.split("\n---\n").filter(|text| !text.contains("dunnage.dev/marker"));
        assert!(!others.any(|text| text.contains("a-system")), "{built}");
        documents(&built)
    };
    let without_webhooks = format!("{WEBHOOKS}\n---\n{{targets: [manifests], webhooks: [], objects: []}}");
    write_spec(&workspace, &without_webhooks);
    workspace.ok("dunnage generate");
    workspace.write("overlay/kustomization.yaml", overlay);
    let objects = build("overlay");
    let main = &find(&objects, "Deployment", "a-manager")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(main["args"], json!(["--home=$(DUNNAGE_NAMESPACE)"]));
    let own = json!({"fieldRef": {"fieldPath": "metadata.namespace"}});
    assert_eq!(
        main["env"],
        json!([{"name": "DUNNAGE_NAMESPACE", "valueFrom": own}, {"name": "WATCH_NAMESPACE", "valueFrom": own}])
    );

    write_spec(&workspace, &format!("{WEBHOOKS}\n---\ntargets: [manifests]"));
    workspace.ok("dunnage generate");
    let own = workspace.read("dist/manifests/kustomization.yaml");
    workspace.write("overlay/kustomization.yaml", format!("{overlay}{}", &own[own.find("\nreplacements:").unwrap()..]));
    let objects = build("overlay");
    assert_eq!(find(&objects, "Certificate", "a")["spec"]["dnsNames"], json!(["a-manager-webhook.moved.svc"]));
    let crd = find(&objects, "CustomResourceDefinition", "things");
    assert_eq!(crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"], "moved/a-webhook-tls");
    workspace.write("dist/manifests/kustomization.yaml", format!("{own}namespace: moved\n"));
    assert_eq!(build("dist/manifests"), objects);
}

const PARTS: &str = "
targets: [manifests]
crds: [{file: things.yaml}]
values: {token: {type: string, required: true}, level: {type: string, default: info}}
chart: {files: {templates/own.yaml: things.yaml}}
hooks: [{name: greet, events: [post-install], pod: {containers: [{name: a, image: a}]}}]
workloads: {'0': {pod: {containers: {'0': {envFrom: [{configMapRef: {name: early}}]}}}}}
objects:
  - {target: helm, object: {apiVersion: v1, kind: Secret, metadata: {name: billing}, stringData: {token: '${dunnage.values.token}'}}}
  - {target: helm, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: early, annotations: {helm.sh/hook: pre-install}}, data: {a: '${dunnage.values.level}'}}}
  - {target: helm, object: {apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {containers: [{name: a, image: b}]}}}}}
  - {target: olm, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: olm-only}}}
  - {object: {apiVersion: a.test/v1, kind: Thing, metadata: {name: default}}}
  - target: manifests
    object: {apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {containers: [{name: a, image: a, args: ['${dunnage.values.level}']}]}}}}
";

#[test]
fn what_they_cannot_hold_is_said() {
    let workspace = Workspace::new();
    write_spec(&workspace, "");
    workspace.ok("dunnage generate --out default").never_says("manifests");
    write_spec(&workspace, PARTS);
    let (generated, text) = (workspace.ok("dunnage generate"), workspace.read("dist/manifests/install.yaml"));
    for words in [
        "the post-install hook greet",
        "the chart's file templates/own.yaml",
        "the Secret billing, which whoever installs must create, with token",
        "resources.yaml",
    ] {
        assert!(generated.stderr.contains(words) && text.contains(words), "{words}\n{}\n{text}", generated.stderr);
    }
    let objects = documents(&text);
    let kinds: Vec<_> = objects.iter().map(|object| object["kind"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "Namespace CustomResourceDefinition ConfigMap ServiceAccount ClusterRole ClusterRole ClusterRole ConfigMap Deployment Job"
    );
    assert!(!text.contains("helm.sh") && !workspace.path("dist/chart").exists());
    assert_eq!(documents(&workspace.read("dist/manifests/crds.yaml")), [objects[1].clone()]);
    assert_eq!(documents(&workspace.read("dist/manifests/resources.yaml"))[0]["kind"], "Thing");
    workspace.ok("dunnage generate --check");
    workspace.ok("dunnage check dist").says("dist/manifests/install.yaml:");
    workspace.ok("dunnage check dist/manifests").says("0 errors");

    write_spec(&workspace, &format!("{PARTS}\n---\nmanifests: {{values: {{level: debug}}}}"));
    workspace.run("dunnage generate --check").refuses("+  a: debug");
    workspace.ok("dunnage generate");
    let changed = documents(&workspace.read("dist/manifests/install.yaml"));
    for (kind, pointer) in
        [("Deployment", "/spec/template/metadata/annotations/checksum~1values"), ("Job", "/metadata/name")]
    {
        assert_ne!(find(&objects, kind, "").pointer(pointer), find(&changed, kind, "").pointer(pointer));
    }
    let uses_token = "workloads: {'0': {pod: {containers: {'0': {args: ['${dunnage.values.token}']}}}}}";
    for (changes, words) in [
        (uses_token, "plain manifests cannot ask for the required value `token`. Give it in `manifests.values`"),
        ("manifests: {namespace: A_b}", "manifests.namespace: `A_b` is not a namespace's name"),
        ("manifests: {watchAll: true}", "Set `watch.all`"),
        ("manifests: {values: {levl: a}}", "Did you mean `level`?"),
        ("hooks: {'0': {target: manifests}}", "only Helm runs hooks"),
    ] {
        write_spec(&workspace, &format!("{PARTS}\n---\n{changes}"));
        workspace.run("dunnage generate").refuses(words);
    }
    write_spec(&workspace, &format!("{PARTS}\n---\nmanifests: {{values: {{token: hunter2}}}}"));
    workspace.run("dunnage publish --to pages").refuses("it holds the manifests' value `token`");
}

#[test]
fn they_are_published_once_to_a_folder_and_to_a_registry() {
    let workspace = Workspace::new();
    let Some(registry) = Server::registry(&workspace, "{}") else { return };
    let host = &registry.host;
    workspace.write("file", "a stand-in");
    workspace.ok("tar -cf image.tar file");
    workspace.ok(&format!("crane append -f image.tar -t {host}/app:1"));
    let pinned = format!("{host}/app:1@{}", workspace.ok(&format!("crane digest {host}/app:1")).stdout.trim());
    let main = format!("{{image: '{host}/app:1', env: [{{name: RELATED_IMAGE_A, value: '{host}/app:1'}}]}}");
    let base = format!(
        "{{targets: [manifests], crds: [{{file: things.yaml}}], workloads: {{'0': {{pod: {{containers: {{'0': {main}}}}}}}}}}}"
    );
    for to in ["pages".to_owned(), format!("oci://{host}/team")] {
        let publish = |changes: &str| {
            write_spec(&workspace, &format!("{base}\n---\n{changes}"));
            workspace.run(&format!("dunnage publish --to {to} --plain-http --pin-images -o json"))
        };
        for is_new in [true, false] {
            let artifacts = publish("").ok().json()["artifacts"].take();
            assert_eq!(
                (items(&artifacts).len(), &artifacts[0]["kind"], &artifacts[0]["new"]),
                (1, &json!("manifests"), &json!(is_new))
            );
        }
        publish("manifests: {namespace: other}").refuses("raise `version`");
        publish("{version: 1.3.0, crds: []}").refuses("breaking changes from the manifests of a");
    }
    let text = workspace.read("pages/manifests/a/1.2.0/install.yaml");
    assert_eq!(text.matches(&pinned).count(), 2, "{text}");
    workspace.ok(&format!("crane export {host}/team/a-manifests:v1.2.0 manifests.tar"));
    assert_eq!(workspace.ok("tar -xOf manifests.tar install.yaml").stdout, text);
    write_spec(&workspace, "{targets: [manifests], version: 2.0.0, crds: [{file: things.yaml}]}");
    workspace.ok("dunnage generate");
    workspace.ok(&format!("dunnage check dist --against oci://{host}/team --plain-http")).never_says("warning:");
    workspace.ok("dunnage check pages").says("pages/manifests/a/1.2.0/install.yaml:");
}

#[test]
fn one_apply_gives_an_operator_that_runs() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let resource = charts::resource("Widget", "@-own", "shipped", "");
    sandbox.package(
        "out",
        &format!("{{targets: [manifests], manifests: {{namespace: '@-own'}}, objects: [{{object: {resource}}}]}}"),
    );
    sandbox.ok("kubectl apply --server-side -f out/manifests/install.yaml");
    sandbox.ok("kubectl wait crd/widgets.@.test --for=condition=Established");
    sandbox.ok("kubectl apply --server-side -k out/manifests");
    sandbox.ok("kubectl wait -n @-own widgets.@.test/shipped --for=condition=Ready --timeout=90s");
}
