//! Changing a value, day to day: what is carried over, what is misspelt, and which chart is meant.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::support::{
    Helm, Sandbox,
    charts::{self, chart, config_map, deployment},
};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  \
    replicas: '{{ .Values.replicas }}'\n  team: '{{ .Values.team }}'\n  tag: '{{ .Values.image.tag }}'\n  \
    file: {{ .Files.Get \"note.txt\" | quote }}";

fn write_chart(sandbox: &Sandbox, names: &[&str]) {
    let values = "{replicas: 1, image: {tag: old}}";
    chart(sandbox, "chart", &[("templates/a.yaml", SETTINGS), ("values.yaml", values), ("note.txt", "kept")]);
    let image = json!({"type": "object", "additionalProperties": false, "properties": {"tag": {"type": "string"}}});
    let mut schema = json!({"additionalProperties": false, "properties": {"image": image}});
    names.iter().for_each(|name| schema["properties"][name] = json!({}));
    sandbox.write("chart/values.schema.json", schema.to_string());
}

#[test]
fn values_are_named_when_misspelt_or_carried_over_and_null_drops_one() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let settings = || sandbox.get("-n @ configmap/settings")["data"].take();
        write_chart(&sandbox, &["replicas", "team"]);
        sandbox
            .run("dunnage install a -n @ --chart chart --set replicsa=2,image.tga=hunter2,image.tag=1")
            .refuses("replicsa: the chart has no such value. Did you mean `replicas`?")
            .says("image.tga: the chart has no such value. Did you mean `image.tag`?")
            .says("image.tag: got number, want string")
            .never_says("additional properties")
            .never_says("hunter2");
        sandbox.write("mine.yaml", "{team: hunter2, image: {tag: mine}}");
        sandbox.ok("dunnage install a -n @ --chart chart --values mine.yaml");

        sandbox.write("mine.yaml", "{image: {tag: mine}}");
        let diff = "dunnage diff a -n @ --chart chart --values mine.yaml";
        sandbox.ok(diff).says("carried over from the installed release: team.").never_says("hunter2");
        assert_eq!(sandbox.ok(&format!("{diff} -o json")).json()["carriedValues"], json!(["team"]));

        write_chart(&sandbox, &["replicas"]);
        let upgrade = "dunnage upgrade a -n @ --chart chart --yes";
        sandbox.run(upgrade).refuses("drop it with --set team=null");
        sandbox.run(&format!("{upgrade} --set team=null,replicsa=null")).refuses("Did you mean `replicas`?");
        sandbox.ok(&format!("{upgrade} --set team=null,replicas=1000000"));
        assert_eq!((&settings()["team"], &settings()["replicas"]), (&json!(""), &json!("1000000")));
        let stored = sandbox.ok("helm get values a -n @ -o json").json();
        assert_eq!(stored, json!({"image": {"tag": "mine"}, "replicas": 1_000_000}));

        std::fs::remove_file(sandbox.path("chart/values.schema.json")).unwrap();
        sandbox
            .ok("dunnage diff a -n @ --chart chart --set replica=2,team=a")
            .says("does not seem to use the value `replica`. Did you mean `replicas`?")
            .never_says("the value `team`");
    }
}

#[test]
fn a_number_that_is_carried_over_is_printed_as_it_was_installed() {
    const NUMBERS: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: numbers}
data:
  text: 'note={{ .Values.note }} size={{ .Values.size }}'
  listed: '{{ index (first .Values.list) "a.b,c" }}'
  formatted: '{{ printf "%d" .Values.port }}'
  long: '{{ int64 .Values.id }}'
  alike: '{{ .Values.alike }} {{ .Values.round }}'
  float: '{{ printf "%.0f" .Values.fromFile }}'
---
apiVersion: v1
kind: Secret
metadata: {name: numbers}
data: {pin: {{ toString .Values.pin | b64enc }} }"#;
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let data = |kind: &str| sandbox.get(&format!("-n @ {kind}/numbers"))["data"].take();
        chart(&sandbox, "chart", &[("templates/a.yaml", NUMBERS)]);
        sandbox.write("mine.yaml", "{fromFile: 3000000, alike: 2500000}");
        let set = r"size=10485760,list[0].a\.b\,c=-2000000,port=80,round=5000000,id=9007199254740993,pin=12345678";
        sandbox.ok(&format!("helm install a chart -n @ --values mine.yaml --set {set}"));
        let (mut expected, secret) = (data("configmap"), data("secret"));
        assert_eq!((&expected["listed"], &expected["long"]), (&json!("-2000000"), &json!("9007199254740993")));
        sandbox.write("mine.yaml", "{size: 5}");
        for (flags, text) in [
            ("--set note=a", "note=a size=10485760"),
            ("--chart chart --set note=b", "note=b size=10485760"),
            ("--values mine.yaml", "note=b size=5"),
        ] {
            sandbox.ok(&format!("dunnage upgrade a -n @ --yes {flags}"));
            expected["text"] = text.into();
            assert_eq!((&data("configmap"), &data("secret")), (&expected, &secret), "{flags}");
        }
    }
}

#[test]
fn an_upgrade_that_names_no_chart_keeps_the_installed_one() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        write_chart(&sandbox, &["replicas", "team"]);
        sandbox.ok("helm install a chart -n @ --set team=mine");
        std::fs::remove_dir_all(sandbox.path("chart")).unwrap();
        sandbox.ok("dunnage diff a -n @ --exit-code").says("No object changes");
        sandbox.run("dunnage diff a -n @ --exit-code --set replicas=2").exits(3).says("+  replicas: ");
        sandbox.run("dunnage diff a -n @ --exit-code --set replicsa=2").refuses("Did you mean `replicas`?");
        sandbox.ok("dunnage upgrade a -n @ --yes --set replicas=2").says("chart 1.0.0");
        let expected = json!({"replicas": "2", "team": "mine", "tag": "old", "file": "---\nkept\n"});
        assert_eq!(sandbox.get("-n @ configmap/settings")["data"], expected);
        sandbox.run("dunnage upgrade b -n @ --install --yes").refuses("name a spec with -f or a chart with --chart");

        // Helm's record leaves a subchart out, so using the record would delete its objects.
        chart(&sandbox, "top", &[("templates/a.yaml", &config_map("@", "top", "labels: {a: '{{ .Values.a }}' }"))]);
        chart(&sandbox, "top/charts/sub", &[("templates/a.yaml", &config_map("@", "sub", ""))]);
        sandbox.ok("helm install top top -n @");
        let (uid, change) = (sandbox.uid("-n @ configmap/sub"), "dunnage upgrade top -n @ --yes --set a=b");
        sandbox.run(change).refuses("has subcharts").says("--chart REF --version 1.0.0");
        sandbox.ok("dunnage upgrade top -n @ --yes --chart top");
        sandbox.ok(change);
        assert_eq!(sandbox.get("-n @ configmap/top")["metadata"]["labels"]["a"], "b");
        for edited in ["top/values.yaml", "top/charts/sub/values.yaml", "top/templates/new.yaml"] {
            sandbox.write(edited, config_map("@", "edited", ""));
            sandbox.run(change).refuses("its files have changed");
            std::fs::remove_file(sandbox.path(edited)).unwrap();
        }
        assert_eq!(sandbox.uid("-n @ configmap/sub"), uid);
    }
}

#[test]
fn an_upgrade_that_names_no_chart_undoes_nothing_that_plain_helm_did() {
    let Some(sandbox) = Sandbox::new(Helm::Three) else { return };
    let data =
        "password: DEFAULT, salt: '{{ randAlpha 12 }}', at: '{{ now | unixEpoch }}', note: '{{ .Values.note }}' ";
    let objects = [config_map("@", "first", "").replace("a: b", data), config_map("@", "second", "")];
    chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    let (change, data) =
        ("dunnage upgrade a -n @ --yes --set note=b", || sandbox.get("-n @ configmap/first")["data"].take());
    let post_render = |edit: &str| {
        let flags = format!("--post-renderer sed --post-renderer-args {edit}");
        sandbox.ok(&format!("helm upgrade --install a chart -n @ {flags}"));
    };
    post_render("s/second/renamed/");
    sandbox.run(change).refuses("no longer gives ConfigMap");
    post_render("/second/d");
    sandbox.run(change).refuses(&sandbox.fill("also gives ConfigMap @/second"));
    post_render("s/DEFAULT/hunter2/");
    sandbox.run(change).refuses("the data.password of ConfigMap").never_says("salt").never_says("hunter2");
    assert_eq!(data()["password"], "hunter2");
    sandbox.ok("helm upgrade a chart -n @");
    sandbox.ok(change);
    assert_eq!(data()["note"], "b");

    sandbox.write(
        "chart/templates/b.yaml",
        format!("---\n{}", charts::secret("key", "").replace("hunter2", "'R{{ randAlpha 12 }}' ")),
    );
    post_render(r"s/R[a-zA-Z]\{12\}/pinned/");
    sandbox.run(change).refuses("the stringData.password of Secret").never_says("pinned");

    sandbox.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 2.0.0}");
    sandbox.write("chart/templates/refused.yaml", config_map("@", "NOT-A-NAME", ""));
    sandbox.run("helm upgrade a chart -n @").exits(1);
    sandbox.run(change).refuses("from version 1.0.0 to 2.0.0, has failed");
}

#[test]
fn an_upgrade_that_names_no_chart_takes_no_crd_back_after_a_rollback() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let write = |fields: &str| {
        let crd = charts::crd_with("Widget", &format!("{{type: object, properties: {{{fields}}}}}"));
        let template = config_map("@", "a", "labels: {a: '{{ .Values.a }}' }");
        chart(&sandbox, "chart", &[("crds/a.yaml", &crd), ("templates/a.yaml", &template)]);
    };
    write("old: {type: string}");
    sandbox.ok("dunnage install a -n @ --chart chart");
    write("old: {type: string}, new: {type: string}");
    sandbox.ok("dunnage upgrade a -n @ --chart chart --yes");
    sandbox.ok("dunnage rollback a -n @ --yes");
    let newer = sandbox.get("crd/widgets.@.test")["spec"].take();
    sandbox.ok("dunnage upgrade a -n @ --yes --set a=b");
    assert_eq!(sandbox.get("crd/widgets.@.test")["spec"], newer);
}

#[test]
fn a_generated_chart_from_plain_helm_upgrades_unnamed_and_says_when_a_keep_lapses() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    sandbox.package("out", "");
    sandbox.write(
        "keep.yaml",
        "{replicas: 0, hooks: {enabled: false}, crds: {overrides: {widgets.@.test: {onUninstall: keep}}}}",
    );
    sandbox.ok("helm install a out/chart -n @ --values keep.yaml");
    sandbox.ok("dunnage diff a -n @ --exit-code");
    sandbox.ok("dunnage diff a -n @ --crds skip").never_says("will now delete");
    sandbox.ok("dunnage diff a -n @ --set crds.overrides=null").says("will now delete the resources of widgets");
}

#[test]
fn an_upgrade_that_names_no_chart_refuses_what_may_need_a_subchart_that_is_off() {
    for helm in Helm::Three.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let labels = "labels: {a: '{{ .Values.a }}', db: '{{ .Values.db.enabled }}' }";
        let files = [("templates/a.yaml", &*config_map("@", "top", labels)), ("values.yaml", "db: {enabled: true}")];
        chart(&sandbox, "top", &files);
        let dependency = "{name: sub, version: 1.0.0, condition: db.enabled}";
        sandbox.write(
            "top/Chart.yaml",
            format!("{{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{dependency}]}}"),
        );
        chart(&sandbox, "top/charts/sub", &[("templates/a.yaml", &config_map("@", "sub", ""))]);
        sandbox.ok("helm install top top -n @ --set db.enabled=false");

        let upgrade = "dunnage upgrade top -n @ --yes";
        // The record that this writes is no better than Helm's.
        sandbox.ok(&format!("{upgrade} --set a=b"));
        for (flags, value) in [
            ("--set db.enabled=true", "db.enabled"),
            ("--set db.enabled=null", "db.enabled"),
            ("--reset-values", "db.enabled"),
            ("--set tags.storage=true", "tags.storage"),
            ("--set sub.host=a", "sub.host"),
        ] {
            let cause = format!("the change to {value} may switch on a subchart");
            sandbox.run(&format!("{upgrade} {flags}")).refuses(&cause).says("--chart REF --version 1.0.0");
        }
        assert!(!sandbox.exists("-n @ configmap/sub"));
        sandbox.ok(&format!("{upgrade} --set db.enabled=true --chart top"));
        sandbox.uid("-n @ configmap/sub");
    }
}

#[test]
fn values_are_reset_without_a_chart_only_where_the_record_has_its_own_defaults() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let replicas = || sandbox.get("-n @ configmap/settings")["data"]["replicas"].take();
        let reset = "dunnage upgrade a -n @ --yes --reset-values";
        write_chart(&sandbox, &["replicas", "team"]);
        sandbox.ok("helm install a chart -n @ --set replicas=2");
        sandbox.ok(reset);
        assert_eq!(replicas(), "1");

        sandbox.ok("dunnage upgrade a -n @ --yes --chart chart --set replicas=3");
        sandbox.ok("helm upgrade a chart -n @ --reuse-values --set team=mine");
        sandbox.ok("dunnage upgrade a -n @ --yes --set team=yours");
        sandbox.run(reset).refuses("needs the chart's own defaults").says("--chart REF --version 1.0.0");

        // Once dunnage has had the chart itself, the record is enough.
        sandbox.ok("dunnage upgrade a -n @ --yes --chart chart");
        sandbox.ok("dunnage upgrade a -n @ --yes --set team=true");
        sandbox.ok(reset);
        assert_eq!(replicas(), "1");
    }
}

#[test]
fn control_characters_in_a_record_reach_helm_unchanged() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let (escaped, text) = (r#""a\e\x7f\x85\x9f\u2028 b""#, "a\u{1b}\u{7f}\u{85}\u{9f}\u{2028} b");
        let data =
            "default: {{ b64enc .Values.default }}, given: {{ b64enc .Values.given }}, count: '{{ .Values.count }}' ";
        let template = config_map("@", "odd", "").replace("a: b", data);
        chart(&sandbox, "chart", &[("templates/a.yaml", &template), ("values.yaml", &format!("default: {escaped}"))]);
        let metadata = format!("{{apiVersion: v2, name: chart, version: 1.0.0, annotations: {{a: {escaped}}}}}");
        sandbox.write("chart/Chart.yaml", metadata);
        sandbox.write("mine.yaml", format!("given: {escaped}"));
        sandbox.ok("helm install a chart -n @ --values mine.yaml");
        sandbox.ok("dunnage upgrade a -n @ --yes --set count=2");
        let text = BASE64_STANDARD.encode(text);
        assert_eq!(sandbox.get("-n @ configmap/odd")["data"], json!({"default": text, "given": text, "count": "2"}));
    }
}

#[test]
fn a_diff_folds_version_labels_and_says_whose_pods_they_replace() {
    let Some(sandbox) = Sandbox::new(Helm::Four) else { return };
    let label = "helm.sh/chart: 'chart-{{ .Chart.Version }}'";
    let write = |value: &str| {
        let maps = ["same", "other"].map(|name| config_map("@", name, &format!("labels: {{ {label} }}")));
        let workload =
            deployment("a", 0, "true", "").replace("{labels: {run: a}}", &format!("{{labels: {{run: a, {label} }} }}"));
        let objects = [maps[0].clone(), maps[1].replace("a: b", value), workload];
        chart(&sandbox, "chart", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    };
    write("a: b");
    sandbox.ok("helm install a chart -n @");
    write("a: changed");
    sandbox.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 2.0.0}");
    sandbox
        .ok("dunnage diff a -n @ --chart chart")
        .says("+  a: changed")
        .says("The version labels of 3 objects change too")
        .says(&sandbox.fill("replaces the pods of Deployment @/a"))
        .says("3 objects changed")
        .never_says("chart-2.0.0")
        .never_says("/same");
    sandbox.run("dunnage diff a -n @ --chart chart -o json --exit-code").exits(3).says("chart-2.0.0");
}
