//! What the input guaranteed still holds, and what changes has a note.

use serde_json::json;

use super::{csv, import, import_objects, noted, operator_with};
use crate::support::{Workspace, charts, documents, find, yaml};

#[test]
fn absent_replicas_stay_absent_in_every_package() {
    let Some(workspace) = Workspace::with_helm() else { return };
    import_objects(&workspace, "new", &[&operator_with("").replace("replicas: 0,", "")]);
    let replicas = |flags: &str| {
        let rendered = workspace.template(&format!("a new/dist/chart {flags}"));
        find(&rendered, "Deployment", "operator")["spec"].get("replicas").cloned()
    };
    assert_eq!(["", "--set replicas=null", "--set replicas=0"].map(replicas), [None, None, Some(json!(0))]);
    assert_eq!(csv(&workspace, "new")["install"]["spec"]["deployments"][0]["spec"].get("replicas"), None);
    let spec = workspace.read("new/dunnage.yaml");
    workspace.write_exactly("new/dunnage.yaml", format!("{spec}targets: [manifests]\n"));
    workspace.ok("dunnage generate -f new --out plain");
    let applied = documents(&workspace.read("plain/manifests/install.yaml"));
    assert_eq!(find(&applied, "Deployment", "operator")["spec"].get("replicas"), None);

    import_objects(&workspace, "stopped", &[&operator_with("")]);
    assert_eq!(find(&workspace.template("a stopped/dist/chart"), "Deployment", "operator")["spec"]["replicas"], 0);
    workspace.spec("both", "workloads: {'0': {replicas: 2, omitReplicas: true}}");
    workspace.run("dunnage generate -f both.yaml").refuses("`omitReplicas` leaves this out");
}

#[test]
fn a_name_that_the_chart_cut_is_cut_alike_wherever_it_stands() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let cut =
        |name: &str, limit: u8| format!(r#"{{{{ printf "{name}" .Release.Name | trunc {limit} | trimSuffix "-" }}}}"#);
    let service = |name: &str| {
        format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec: {{ports: [{{port: 1}}]}}")
    };
    let names = [
        cut("%s-admission-webhook-service", 63),
        cut("in-%s-metrics-of-the-manager", 63),
        format!("{}-headless", cut("%s-controller-manager", 54)),
    ];
    let settings = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\ndata:\n  url: https://{}:443/",
        names[0]
    );
    let objects = [charts::deployment("a", 1, "true", ""), settings, names.map(|name| service(&name)).join("\n---\n")];
    charts::chart(&workspace, "op", &[("templates/a.yaml", &objects.join("\n---\n"))]);
    let notes = import(&workspace, &workspace.path("op"), "new").to_string();
    assert!(!notes.contains("refuses a name") && !notes.contains("no placeholder"), "{notes}");
    for length in [4, 40, 44, 52, 53] {
        let [old, new] =
            ["op", "new/dist/chart"].map(|chart| workspace.template(&format!("{} {chart}", "r".repeat(length))));
        for service in old.iter().filter(|object| object["kind"] == "Service") {
            let name = service["metadata"]["name"].as_str().unwrap();
            assert_eq!(find(&new, "Service", name)["metadata"]["name"], name);
        }
        assert_eq!(find(&old, "ConfigMap", "settings")["data"], find(&new, "ConfigMap", "settings")["data"]);
    }
    assert!(workspace.path("new/dist/bundle/manifests/op-admission-webhook-service.service.yaml").exists());
    for path in ["new", "new/dist"] {
        workspace.ok(&format!("dunnage check {path}")).never_says("long-release-name");
    }
}

#[test]
fn what_kubernetes_would_refuse_and_what_is_added_or_dropped_is_named() {
    let workspace = Workspace::new();
    let operator = operator_with("initContainers: [{name: first, image: 'registry.example/@-operator:1'}],")
        .replace("name: main,", "name: main, imagePullPolicy: Always,")
        .replace(
            "kind: Deployment, metadata: {name: operator}",
            "kind: Deployment, metadata: {name: operator, annotations: {a: b}}",
        );
    let long = "s".repeat(70);
    let objects = [
        &operator,
        "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}, spec: {maxUnavailable: 1}}",
        &format!("{{apiVersion: v1, kind: Service, metadata: {{name: {long}}}}}"),
        "{apiVersion: v1, kind: Namespace, metadata: {name: @, annotations: {linkerd.io/inject: enabled}}}",
        &charts::resource("Thing", "@", "first", ""),
    ];
    let notes = import_objects(&workspace, "new", &objects);
    assert_eq!(*noted(&notes, "do not serve policy/v1beta1"), json!(["PodDisruptionBudget old"]));
    assert_eq!(*noted(&notes, "has 70 characters"), json!([format!("Service {long}")]));
    assert_eq!(*noted(&notes, "only an uninstall deletes them"), json!(["Thing first"]));
    for words in ["had no imagePullPolicy", "OLM cannot annotate"] {
        assert_eq!(*noted(&notes, words), json!(["Deployment operator"]));
    }
    noted(&notes, "the annotation linkerd.io/inject");

    let outdated = charts::deployment("a", 1, "true", "").replace("apps/v1", "extensions/v1beta1");
    workspace.write("outdated.yaml", format!("---\n{outdated}"));
    workspace.run("dunnage import outdated.yaml").refuses("Deployment a: Kubernetes 1.16").says("apps/v1 replaces it");
}

#[test]
fn a_number_that_a_kept_chart_puts_in_a_secret_stays_out_of_the_spec() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: {{ toString .Values.pin | b64enc }} }, \
                  stringData: {b: 'user:{{ .Values.long }}', c: '{{ int64 .Values.whole }}', d: '{{ .Values.port }}'}}";
    let workload = charts::deployment("a", 1, "true", "");
    charts::chart(&workspace, "op", &[("templates/a.yaml", &workload), ("templates/b.yaml", secret)]);
    workspace.ok("dunnage import op --keep-chart --out kept --set pin=837492,long=83749201,whole=92837465,port=5432");
    let values = yaml(&workspace.read("kept/dunnage.yaml"))["chart"]["base"]["values"].take();
    assert_eq!(values, json!({"pin": 1, "long": 1, "whole": 1, "port": 5432}));
}

#[test]
fn a_blank_reason_makes_no_secret_public() {
    let workspace = Workspace::new();
    let secret = charts::secret("token", "annotations: {dunnage.dev/allow-literal-secret: ' '}").replace('@', "a");
    let notes = import_objects(&workspace, "new", &[&operator_with(""), &secret]);
    assert_eq!(*noted(&notes, "held secret data"), json!(["Secret token"]));
    workspace.write("secret.yaml", format!("---\n{secret}"));
    workspace.spec("spec", "objects: [{file: secret.yaml, target: helm}]");
    workspace.run("dunnage check spec.yaml --strict").refuses("literal-secret").says("0 allowed");
}

#[test]
fn a_deployment_may_have_a_name_that_is_too_long_for_a_dns_label() {
    let (workspace, name) = (Workspace::new(), "d".repeat(70));
    let workload = charts::deployment("a", 1, "true", "").replace("{name: a}", &format!("{{name: {name}}}"));
    import_objects(&workspace, "new", &[&workload]);
    assert_eq!(yaml(&workspace.read("new/dunnage.yaml"))["workloads"][0]["objectName"], name);
}
