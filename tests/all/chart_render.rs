//! The chart as real Helm renders it, without a cluster.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Helm, Workspace, charts, documents, find, items, project, yaml};

/// Uses every feature of the chart.
pub const EVERYTHING: &str = "
targets: [helm]
webhooks: [{name: check.widgets.example.com, type: validating, path: /validate, rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]
values: {greeting: {type: string, default: hello}, extras: {type: boolean, default: false}}
objects:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: '${dunnage.fullname}-config'}, data: {greeting: '${dunnage.values.greeting} from ${dunnage.namespace}'}}
  - {when: extras, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: extras}}}
hooks: [{name: greet, events: [pre-delete, post-delete], rules: [{apiGroups: [''], resources: [pods], verbs: [get]}], pod: {containers: [{name: a, image: a}]}}]
workloads:
  - {name: manager, metricsPort: 8080, pod: {containers: [{name: manager, image: 'example.com/a:1'}, {name: side-car, image: b}]}}
  - {name: node-agent, kind: DaemonSet, pod: {containers: [{name: a, image: a}]}}
  - name: a-store-with-a-very-long-name-indeed
    kind: StatefulSet
    spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
    pod: {containers: [{name: a, image: a}]}
";
pub const ALL_ON: &str =
    "--set extras=true,podDisruptionBudget.enabled=true,networkPolicy.enabled=true,metrics.service.enabled=true";

#[test]
fn charts_pass_strict_lint_and_their_scripts_shellcheck() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    workspace.package("all", EVERYTHING);
    let committed = std::fs::read_dir(project("bundles")).unwrap().map(|entry| entry.unwrap().path().join("chart"));
    for chart in committed.chain([workspace.path("all/chart")]) {
        for helm in Helm::BOTH {
            workspace.helm = helm;
            crate::support::Output::of(workspace.command("helm lint --strict").arg(&chart)).ok();
        }
    }
    workspace.ok("shellcheck -x -a -P all/chart/files all/chart/files/crds.sh all/chart/files/rollback.sh all/chart/files/uninstall.sh");
}

#[test]
fn rendering_twice_gives_the_same_bytes_and_suits_argo_cd() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("all", EVERYTHING);
    let render = || workspace.ok("helm template a all/chart --set webhooks.certificates=certManager").stdout;
    assert_eq!(render(), render());
    let objects = documents(&render());
    let options = &find(&objects, "CustomResourceDefinition", "widgets")["metadata"]["annotations"]["argocd.argoproj.io/sync-options"];
    assert_eq!(options, "ServerSideApply=true,Prune=false,Delete=false");
    for event in ["pre-delete", "post-delete"] {
        let account =
            find(&objects, "Job", &format!("greet-{event}"))["spec"]["template"]["spec"]["serviceAccountName"]
                .as_str()
                .unwrap();
        assert_eq!(find(&objects, "ServiceAccount", account)["metadata"]["annotations"]["helm.sh/hook"], event);
    }
    for object in &objects {
        let fixed = format!("{}{}", object["spec"]["selector"], object["spec"]["volumeClaimTemplates"]);
        assert!(!fixed.contains("version") && !fixed.contains("helm.sh/chart"), "{fixed}");
    }
}

#[test]
fn values_reach_the_pods_and_hooks() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("all", EVERYTHING);
    workspace.write_exactly(
        "values.yaml",
        "
image: {registry: mirror.example, tag: 2, digest: 'sha256:ab'}
imagePullSecrets: [{name: pull}]
resources: {requests: {memory: 1Gi}}
extraEnv: [{name: BIG, value: 1000000}]
extraArgs: [--flag, 5]
tolerations: [{key: tainted, operator: Exists}]
podLabels: {odd: 1e3x, number: 12}
containers: {side-car: {image: {tag: side}}}
workloads: {node-agent: {priorityClassName: high}}
greeting: 'a: {{ b }}'
metrics: {serviceMonitor: {enabled: true}}
",
    );
    let objects = workspace.template("a all/chart -n ns -f values.yaml");
    let template = &find(&objects, "Deployment", "manager")["spec"]["template"];
    let main = &template["spec"]["containers"][0];
    assert_eq!(main["image"], "mirror.example/a:2@sha256:ab");
    assert_eq!(main["resources"]["limits"]["memory"], "1Gi");
    assert_eq!((&main["env"][1]["value"], &main["args"]), (&json!("1000000"), &json!(["--flag", "5"])));
    assert_eq!(template["metadata"]["labels"]["number"], "12");
    assert_eq!(template["spec"]["containers"][1]["image"], "b:side");
    assert_eq!(find(&objects, "DaemonSet", "agent")["spec"]["template"]["spec"]["priorityClassName"], "high");
    assert_eq!(find(&objects, "ConfigMap", "config")["data"]["greeting"], "a: {{ b }} from ns");
    assert!(!objects.iter().any(|object| object["metadata"]["name"] == "extras"));
    find(&objects, "ServiceMonitor", "metrics");
    let hook = &find(&objects, "Job", "uninstall")["spec"]["template"];
    assert_eq!(
        (&hook["spec"]["tolerations"], &hook["spec"]["imagePullSecrets"]),
        (&template["spec"]["tolerations"], &json!([{"name": "pull"}]))
    );
    assert_eq!(hook["metadata"]["labels"]["sidecar.istio.io/inject"], "false");
    // The stand-in BusyBox finds its applets without links, and the real one does not.
    assert!(hook["spec"]["initContainers"][0]["command"].to_string().contains("--install"));
}

#[test]
fn null_leaves_a_field_out_and_never_means_zero() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("all", EVERYTHING);
    let nulls = "replicas=null,resources=null,hooks.deadlineSeconds=null,uninstall.elsewhere=null,crds.policy=null";
    let objects = workspace.template(&format!("a all/chart --set {nulls}"));
    let deployment = &find(&objects, "Deployment", "manager")["spec"];
    assert_eq!(deployment.get("replicas"), None);
    assert_eq!(deployment["template"]["spec"]["containers"][0].get("resources"), None);
    assert_eq!(find(&objects, "Job", "uninstall")["spec"]["activeDeadlineSeconds"], 1800);
    assert_eq!(find(&objects, "ConfigMap", "dunnage-a")["data"]["elsewhere"], "ask");
    let stopped = workspace.template("a all/chart --set replicas=0");
    assert_eq!(find(&stopped, "Deployment", "manager")["spec"]["replicas"], 0);
}

#[test]
fn on_openshift_the_hooks_run_as_the_namespaces_own_user() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "");
    for (flags, user) in [("", json!(65532)), ("--api-versions security.openshift.io/v1", Value::Null)] {
        let objects = workspace.template(&format!("a out/chart {flags}"));
        let security = &find(&objects, "Job", "crds")["spec"]["template"]["spec"]["securityContext"];
        assert_eq!((&security["runAsUser"], &security["runAsNonRoot"]), (&user, &json!(true)));
    }
}

#[test]
fn wrong_values_fail_at_render_time() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("single", "watch: {namespaces: single, all: false}");
    for (setting, words) in [
        ("replicsa=2", "replicsa"),
        ("crds.policy=take", "policy"),
        ("fault=other", "fault"),
        ("watch.all=true", "supports only OwnNamespace, SingleNamespace"),
        ("watch.namespaces={a,b}", "asks for MultiNamespace"),
        ("extraEnv[0].name=WATCH_NAMESPACE", "extraEnv"),
    ] {
        workspace.run(&format!("helm template a single/chart --set {setting}")).refuses(words);
    }
}

#[test]
fn the_chart_works_as_a_subchart() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "");
    charts::chart(
        &workspace,
        "parent",
        &[("values.yaml", "{global: {other: 1}, widget-operator: {replicas: 3, enabled: true}}")],
    );
    std::fs::create_dir(workspace.path("parent/charts")).unwrap();
    std::fs::rename(workspace.path("out/chart"), workspace.path("parent/charts/widget-operator")).unwrap();
    assert_eq!(find(&workspace.template("a parent"), "Deployment", "manager")["spec"]["replicas"], 3);
}

/// Seeded. The strings go into a ConfigMap, a variable, an annotation, a CRD's description and a value.
#[test]
fn text_stays_text() {
    let Some(mut workspace) = Workspace::with_helm() else { return };
    let pieces = [
        "{{",
        "}}",
        "{{- x -}}",
        "{",
        "[[",
        "[%",
        "%]",
        "on",
        "No",
        "~",
        "null",
        "0755",
        "1e3",
        "1_000",
        "0x1F",
        "1:30",
        "=",
        "<<",
        "9007199254740993",
        " ",
        "  ",
        "\n",
        "\n\n",
        "\t",
        "\r\n",
        "---",
        "...",
        "#",
        ": ",
        "- ",
        "\"",
        "'",
        "\\",
        "`",
        "$",
        "$(A)",
        "<no value>",
        "é",
        "😀",
        "\u{85}",
        "\u{2028}",
        "\u{a0}",
        "\u{feff}",
        "\u{1}",
        "\u{7f}",
        "|",
        ">",
        "*a",
        "&a",
        "!",
        "%",
        "2024-01-01",
        ".inf",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mixed = std::iter::repeat_with(|| {
        (0..random.usize(2..6)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>()
    });
    let texts: Vec<String> = pieces.iter().map(|piece| (*piece).to_owned()).chain(mixed.take(400)).collect();
    let by_key = |value: &dyn Fn(usize, &String) -> Value| {
        Value::Object(texts.iter().enumerate().map(|(index, text)| (format!("k{index}"), value(index, text))).collect())
    };
    let plain = by_key(&|_, text| json!(text));
    let properties = by_key(&|_, text| json!({"type": "string", "description": text}));
    let env: Value =
        texts.iter().enumerate().map(|(index, text)| json!({"name": format!("K{index}"), "value": text})).collect();
    let mut crd = yaml(&charts::crd("Thing").replace('@', "a"));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = properties.clone();
    let config = |name: &str, data: &Value| {
        json!({
            "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data},
        })
    };
    let mut objects = vec![
        config("literal", &plain),
        config("bound", &by_key(&|index, _| json!(format!("${{dunnage.values.k{index}}}")))),
    ];
    // Each of these ends a template.
    objects.extend(
        texts.iter().enumerate().step_by(4).map(|(index, text)| config(&format!("last-{index}-"), &json!({"a": text}))),
    );
    let workload =
        json!({"name": "a", "podAnnotations": plain, "pod": {"containers": [{"name": "a", "image": "a", "env": env}]}});
    let values = by_key(&|_, text| json!({"type": "string", "default": text, "description": text}));
    let spec = json!({
        "apiVersion": "dunnage/v1",
        "name": "a",
        "version": "1.0.0",
        "crds": [{"definition": crd}],
        "workloads": [workload],
        "values": values,
        "objects": objects,
    });
    let escaped: String = spec
        .to_string()
        .chars()
        .map(|c| {
            if c.is_control() || "\u{2028}\u{feff}".contains(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.to_string()
            }
        })
        .collect();
    workspace.write_exactly("dunnage.yaml", escaped);
    workspace.ok("dunnage generate");
    // kubectl reads the output, because only its reading of `on` or `0755` counts.
    let as_kubectl_reads = |workspace: &Workspace, file: &str| -> Vec<Value> {
        let printed = workspace.ok(&format!("kubectl label --local -f {file} read=yes -o json")).stdout;
        serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect()
    };
    let same = |found: &Value, expected: &Value| {
        expected.as_object().unwrap().iter().for_each(|(key, text)| assert_eq!(&found[key], text, "{key}"))
    };
    for helm in Helm::BOTH {
        workspace.helm = helm;
        workspace.write_exactly("rendered.yaml", workspace.ok("helm template a dist/chart").stdout);
        let objects = as_kubectl_reads(&workspace, "rendered.yaml");
        let template = &find(&objects, "Deployment", "a")["spec"]["template"];
        same(&find(&objects, "ConfigMap", "literal")["data"], &plain);
        same(&find(&objects, "ConfigMap", "bound")["data"], &plain);
        same(&template["metadata"]["annotations"], &plain);
        same(
            &find(&objects, "CustomResourceDefinition", "things")["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"],
            &properties,
        );
        assert_eq!(template["spec"]["containers"][0]["env"], env);
        texts.iter().enumerate().step_by(4).for_each(|(index, text)| {
            assert_eq!(find(&objects, "ConfigMap", &format!("last-{index}-"))["data"]["a"], *text)
        });
    }
    same(&as_kubectl_reads(&workspace, "dist/bundle/manifests/literal.configmap.yaml")[0]["data"], &plain);
}

/// Each namespace, or `*`, with each rule.
type Permissions = BTreeSet<(String, String)>;

#[test]
fn chart_and_bundle_give_the_same_pods_and_permissions_in_every_mode() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "workloads: {'0': {clusterRules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]}}");
    let install = yaml(&workspace.read("out/bundle/manifests/widget-operator.clusterserviceversion.yaml"))["spec"]["install"]["spec"].take();
    let own_role = yaml(&workspace.read("out/bundle/manifests/widget-operator-manager-own.role.yaml"));
    let grant = |all: &mut Permissions, place: &str, holder: &Value| {
        all.extend(items(&holder["rules"]).iter().map(|rule| (place.to_owned(), rule.to_string())))
    };
    for (setting, targets) in [
        ("watch.all=false", "ns"),
        ("watch.namespaces={a}", "a"),
        ("watch.namespaces={a,b}", "a,b"),
        ("watch.all=true", ""),
    ] {
        let objects = workspace.template(&format!("a out/chart -n ns --no-hooks --set {setting}"));
        let mut chart_pod = find(&objects, "Deployment", "manager")["spec"]["template"]["spec"].clone();
        let mut bundle_pod = install["deployments"][0]["spec"]["template"]["spec"].clone();
        let variable = &mut bundle_pod["containers"][0]["env"][0];
        assert_eq!(variable["valueFrom"]["fieldRef"]["fieldPath"], "metadata.annotations['olm.targetNamespaces']");
        *variable = json!({"name": variable["name"], "value": targets});
        let account = chart_pod["serviceAccountName"].take();
        bundle_pod["serviceAccountName"].take();
        assert_eq!(chart_pod, bundle_pod, "{setting}");

        let (mut by_chart, mut by_olm) = (Permissions::new(), Permissions::new());
        for binding in objects.iter().filter(|object| object["subjects"][0]["name"] == account) {
            let place = &binding["metadata"]["namespace"];
            let is_role = |role: &&Value| {
                role["kind"] == binding["roleRef"]["kind"]
                    && role["metadata"]["name"] == binding["roleRef"]["name"]
                    && role["metadata"]["namespace"] == *place
            };
            grant(&mut by_chart, place.as_str().unwrap_or("*"), objects.iter().find(is_role).unwrap());
        }
        let places = if targets.is_empty() { vec!["*"] } else { targets.split(',').chain(["ns"]).collect() };
        places.into_iter().for_each(|place| grant(&mut by_olm, place, &install["permissions"][0]));
        grant(&mut by_olm, "*", &install["clusterPermissions"][0]);
        grant(&mut by_olm, "ns", &own_role);
        assert_eq!(by_chart, by_olm, "{setting}");
    }
}

#[test]
fn a_secret_that_the_specs_own_stateful_set_reads_outlasts_helm_as_its_volume_does() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let secret = "objects:\n  - object: {apiVersion: v1, kind: Secret, metadata: {name: password}}";
    let reading = "    pod: {containers: [{name: a, image: a, envFrom: [{secretRef: {name: password}}]}]}\n";
    let spec = EVERYTHING.replace("objects:", secret);
    workspace.package("out", &(spec.trim_end().rsplit_once('\n').unwrap().0.to_owned() + "\n" + reading));
    let objects = workspace.template("a out/chart");
    assert_eq!(find(&objects, "Secret", "password")["metadata"]["annotations"]["helm.sh/resource-policy"], "keep");
}

#[test]
fn a_checkout_with_crlf_gives_the_hook_the_same_scripts() {
    let Some(workspace) = Workspace::with_helm() else { return };
    workspace.package("out", "");
    let before = workspace.template("a out/chart");
    for file in std::fs::read_dir(workspace.path("out/chart/files")).unwrap() {
        let path = file.unwrap().path();
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace('\n', "\r\n")).unwrap();
    }
    assert_eq!(workspace.template("a out/chart"), before);
    let mut attribute = workspace.command("git check-attr eol templates/chart/files/common.sh");
    if crate::support::project(".git").exists() {
        crate::support::Output::of(attribute.current_dir(crate::support::project(""))).ok().says("eol: lf");
    }
}
