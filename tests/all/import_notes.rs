//! What `import` cannot carry over as it is, it names.

use serde_json::json;

use crate::{
    import::{import, noted},
    support::{Workspace, charts, find, yaml},
};

#[test]
fn a_charts_names_stay_and_what_no_placeholder_can_say_is_listed() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let fullname =
        r#"{{ if contains "op" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-op{{ end }}"#;
    let named = |name: &str| charts::config_map("a", &format!("'{name}'"), "");
    let objects = [
        charts::deployment("a", 1, "true", "").replace("{name: a}", &format!("{{name: '{fullname}'}}")),
        named("{{ .Release.Name }}-operator-config"),
        named("hashed-{{ .Release.Name | sha256sum | trunc 6 }}"),
        named("job-{{ randAlpha 9 | lower }}"),
        "apiVersion: a.test/v1\nkind: Seed\nmetadata: {name: dice}\nspec: {seed: {{ randInt 0 1000000000 }} }".into(),
        named("encoded").replace("a: b", "a: '{{ .Release.Namespace | b64enc }}'"),
    ];
    charts::chart(&workspace, "op", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    let notes = import(&workspace, &workspace.path("op"), "new");
    let listed = noted(&notes, "no placeholder can").to_string();
    assert!(listed.contains("hashed-") && listed.contains("encoded") && !listed.contains("config"), "{listed}");
    let frozen = noted(&notes, "differs at each rendering").to_string();
    assert!(frozen.contains("ConfigMap job-") && frozen.contains("Seed dice"), "{frozen}");
    for release in ["op", "prod"] {
        let [old, new] = ["op", "new/dist/chart"].map(|chart| workspace.template(&format!("{release} {chart}")));
        for (kind, name) in [("Deployment", ""), ("ConfigMap", "-config")] {
            assert_eq!(find(&old, kind, name)["metadata"]["name"], find(&new, kind, name)["metadata"]["name"]);
        }
    }
}

#[test]
fn manifests_keep_the_later_of_two_copies_and_their_exemptions_and_list_the_old_namespace() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.tag = "kube-system".into();
    let deployment = |script: &str| {
        charts::deployment("a", 1, script, "")
            .replace("{name: a}", "{name: a, namespace: @}")
            .replace("name: main,", "name: main, args: ['--backend=db.@:5432'],")
    };
    let spared = "{matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [@]}]}";
    let objects = [
        "{apiVersion: v1, kind: Namespace, metadata: {name: @, labels: {istio-injection: enabled}}}".into(),
        deployment("first"),
        deployment("second"),
        charts::dead_webhook("hook").replace("sideEffects:", &format!("namespaceSelector: {spared}, sideEffects:")),
    ];
    workspace.write("all.yaml", objects.join("\n---\n"));
    let notes = import(&workspace, &workspace.path("all.yaml"), "new");
    for words in ["still say `kube-system`", "has it twice"] {
        assert_eq!(*noted(&notes, words), json!(["Deployment a"]));
    }
    noted(&notes, "istio-injection=enabled");
    let rendered = workspace.template("a new/dist/chart -n moved");
    let deployments: Vec<_> = rendered.iter().filter(|object| object["kind"] == "Deployment").collect();
    assert!(matches!(deployments[..], [only] if only.to_string().contains("second")), "{deployments:?}");
    let selector = &find(&rendered, "ValidatingWebhookConfiguration", "hook")["webhooks"][0]["namespaceSelector"];
    assert_eq!(selector["matchExpressions"][0]["values"], json!(["moved", "kube-system"]));

    let twin = |name: &str| format!("{{name: {name}, objectName: same, pod: {{containers: [{{name: a, image: a}}]}}}}");
    workspace.spec("twins", &format!("workloads: [{}, {}]", twin("a"), twin("b")));
    workspace.run("dunnage generate -f twins.yaml").refuses("`same` is used twice");
}

#[test]
fn a_bundles_properties_accounts_and_channels_are_carried_or_named() {
    let workspace = Workspace::new();
    workspace.package("out", "accounts: [{name: worker, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}]");
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: worker}, imagePullSecrets: [{name: key}]}";
    workspace.write("out/bundle/manifests/worker.yaml", account);
    let required = "{type: olm.package.required, value: {packageName: other, versionRange: '>=1.0.0'}}";
    let properties = format!("properties: [{required}, {{type: olm.maxOpenShiftVersion, value: '4.18'}}]");
    workspace.write("out/bundle/metadata/properties.yaml", properties);
    let notes = import(&workspace, &workspace.path("out/bundle"), "whole");
    assert_eq!(yaml(&workspace.read("whole/dunnage.yaml"))["olm"]["dependencies"], json!({"other": ">=1.0.0"}));
    noted(&notes, "olm.maxOpenShiftVersion");
    assert_eq!(*noted(&notes, "imagePullSecrets"), json!(["ServiceAccount worker"]));
    noted(&import(&workspace, &workspace.path("out/bundle/manifests"), "part"), "no metadata/annotations.yaml");

    let path = "out/bundle/metadata/annotations.yaml";
    workspace.write(path, workspace.read(path).replace("stable", "4.10"));
    workspace.run("dunnage import out/bundle --out numbered").refuses("annotations.yaml:2").says("put it in quotes");
}

#[test]
fn flags_for_a_chart_are_not_passed_over_in_silence() {
    let workspace = Workspace::new();
    workspace.write("all.yaml", format!("---\n{}", charts::deployment("a", 1, "true", "")));
    for flag in ["--set=a=b", "--release=a", "--kube-version=1.30", "--api-versions=a.test/v1"] {
        workspace.ok(&format!("dunnage import all.yaml --out new --force {flag}")).says("is not a chart");
    }
    assert!(!workspace.ok("dunnage import all.yaml --out new --force").stderr.contains("is not a chart"));
}
