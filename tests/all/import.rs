//! `import`, on real operators and on small cases.

mod bundles;
mod charts_on_clusters;
mod guarantees;
mod permissions;
mod under_olm;
mod upkeep;

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use crate::support::{Helm, Output, Sandbox, Workspace, charts, corpus, documents, find, items, yaml};

/// Each set of the corpus, and the namespace that it was written for.
pub const MANIFESTS: [(&str, &str); 9] = [
    ("submarine", "submarine"),
    ("yunikorn", "yunikorn"),
    ("prometheus-operator", "default"),
    ("cert-manager", "cert-manager"),
    ("cloudnative-pg", "cnpg-system"),
    ("keda", "keda"),
    ("metallb", "metallb-system"),
    ("metallb-alerts", "metallb-system"),
    ("controller-rs", "default"),
];
pub const BUNDLES: [&str; 7] =
    ["descheduler", "secondary-scheduler", "opentelemetry", "kuadrant", "ocs", "oadp", "mongodb-atlas"];

const CERTIFICATE: &str =
    "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}, spec: {secretName: tls}}";

/// Imports and generates into the folder `name`. Gives the notes.
pub fn import(workspace: &Workspace, source: &Path, name: &str) -> Value {
    let notes = Output::of(workspace.command(&format!("dunnage import --out {name} -o json")).arg(source)).ok().json()
        ["notes"]
        .take();
    workspace.ok(&format!("dunnage generate -f {name} --out {name}/dist"));
    notes
}

/// The objects of the first note that holds these words.
#[track_caller]
pub fn noted<'a>(notes: &'a Value, words: &str) -> &'a Value {
    let note = items(notes).iter().find(|note| note["what"].as_str().unwrap().contains(words));
    &note.unwrap_or_else(|| panic!("no note says `{words}`: {notes:#}"))["objects"]
}

/// An operator in the namespace `a` that reconciles Things, as [`charts::operator`] has it, with `pod` among the fields
/// of its pod.
pub fn operator_with(pod: &str) -> String {
    let operator =
        charts::operator(charts::RECONCILES).replace("serviceAccountName:", &format!("{pod} serviceAccountName:"));
    format!("{operator}\n---\n{}", charts::crd("Thing"))
}

/// Imports these objects, with `a` for `@`, and generates into the folder `name`. Gives the notes.
pub fn import_objects(workspace: &Workspace, name: &str, objects: &[&str]) -> Value {
    let file = format!("{name}.yaml");
    workspace.write_exactly(&file, format!("---\n{}", objects.join("\n---\n")).replace('@', "a"));
    import(workspace, &workspace.path(&file), name)
}

/// The `spec` of the ClusterServiceVersion that [`import_objects`] generated.
pub fn csv(workspace: &Workspace, name: &str) -> Value {
    yaml(&workspace.read(&format!("{name}/dist/bundle/manifests/operator.clusterserviceversion.yaml")))["spec"].take()
}

/// As kubectl reads them, which the product must match.
pub fn objects_in(workspace: &Workspace, path: &Path) -> Vec<Value> {
    let printed =
        Output::of(workspace.command("kubectl patch --local --type=merge -p {} -o json -f").arg(path)).ok().stdout;
    serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect()
}

/// The JSON pointers at which the two differ. What is null or empty counts as absent.
pub fn differences(old: &Value, new: &Value, pointer: &str, found: &mut Vec<String>) {
    let is_empty = |value: &Value| value.is_null() || *value == json!({}) || *value == json!([]) || *value == "";
    if old == new || (is_empty(old) && is_empty(new)) {
    } else if (old.is_object() || old.is_null()) && (new.is_object() || new.is_null()) {
        let keys: BTreeSet<_> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()).collect();
        keys.into_iter().for_each(|key| differences(&old[key], &new[key], &format!("{pointer}/{key}"), found));
    } else if old.is_array() && items(old).len() == items(new).len() {
        (0..items(old).len())
            .for_each(|index| differences(&old[index], &new[index], &format!("{pointer}/{index}"), found));
    } else {
        found.push(pointer.to_owned());
    }
}

#[test]
fn the_chart_equals_the_manifests_but_for_what_the_notes_list() {
    let (Some(corpus), Some(workspace)) = (corpus(), Workspace::with_helm()) else { return };
    for (name, namespace) in MANIFESTS {
        let source = corpus.join(format!("manifests/{name}/install.yaml"));
        let notes = import(&workspace, &source, name);
        let has_bundle = ["prometheus-operator", "cloudnative-pg", "controller-rs"].contains(&name);
        assert_eq!(workspace.path(&format!("{name}/dist/bundle")).exists(), has_bundle, "{name}");
        assert!(!notes.to_string().contains("fix that and remove `targets`") || name == "cert-manager", "{notes:#}");
        workspace.write_exactly(
            "rendered.yaml",
            workspace.ok(&format!("helm template a {name}/dist/chart -n {namespace} --set hooks.enabled=false")).stdout,
        );
        let (original, rendered) =
            (objects_in(&workspace, &source), objects_in(&workspace, &workspace.path("rendered.yaml")));
        for old in &original {
            let (kind, object) = (old["kind"].as_str().unwrap(), old["metadata"]["name"].as_str().unwrap());
            let is_noted = |words: &str| {
                items(&notes).iter().any(|note| {
                    note["what"].as_str().unwrap().contains(words)
                        && (items(&note["objects"]).is_empty()
                            || note["objects"].to_string().contains(&format!("{kind} {object}")))
                })
            };
            let Some(new) = rendered.iter().find(|new| new["kind"] == kind && new["metadata"]["name"] == object) else {
                assert!(is_noted("no longer holds its own namespace"), "{name}: {kind} {object} is lost");
                continue;
            };
            let mut found = Vec::new();
            differences(old, new, "", &mut found);
            for pointer in found {
                let is_added = |field: &str| old["metadata"][field][pointer.splitn(4, '/').last().unwrap()].is_null();
                let words = match &pointer {
                    _ if pointer == "/metadata/namespace" && new["metadata"]["namespace"] == namespace
                        || pointer.starts_with("/status") =>
                    {
                        continue;
                    }
                    _ if kind == "CustomResourceDefinition"
                        && pointer.starts_with("/metadata/annotations")
                        && is_added("annotations") =>
                    {
                        "CRDs get"
                    }
                    _ if pointer.starts_with("/metadata/labels") && is_added("labels") => "Every object gets",
                    _ if pointer.starts_with("/metadata/labels") => "are left to the chart",
                    _ if pointer == "/spec/template/metadata/name" => "spec.template.metadata.name is dropped",
                    _ if pointer == "/spec/template/spec/serviceAccountName" => "name the service account",
                    _ if pointer.ends_with("/checksum/values") => "get the annotation checksum/values",
                    _ if pointer.contains("/resources/") => "now has",
                    _ if pointer.contains("/env/") => "is now set from `watch`",
                    _ => "a note that does not exist",
                };
                assert!(is_noted(words), "{name}: {kind} {object} differs at {pointer}");
            }
        }
        assert_eq!(
            rendered
                .iter()
                .filter(|new| !original
                    .iter()
                    .any(|old| old["kind"] == new["kind"] && old["metadata"]["name"] == new["metadata"]["name"]))
                .count(),
            1,
            "{name}: only the marker is new"
        );
        let elsewhere =
            workspace.ok(&format!("helm template a {name}/dist/chart -n moved --set crds.policy=skip")).stdout;
        assert!(
            !elsewhere.contains(&format!("namespace: {namespace}\n"))
                && !elsewhere.contains(&format!(".{namespace}.svc")),
            "{name} still names its namespace"
        );
    }
}

#[test]
fn regenerated_bundles_keep_permissions_webhooks_and_owned_apis() {
    let (Some(corpus), Some(workspace)) = (corpus(), Workspace::with_helm()) else { return };
    let csv_in = |folder: &Path| {
        let files = std::fs::read_dir(folder.join("manifests")).unwrap().map(|entry| entry.unwrap().path());
        objects_in(
            &workspace,
            &files.into_iter().find(|path| path.to_string_lossy().contains("clusterserviceversion")).unwrap(),
        )
        .remove(0)["spec"]
            .take()
    };
    let essence =
        |csv: &Value| {
            let mut facts = BTreeSet::new();
            for field in ["permissions", "clusterPermissions"] {
                for entry in items(&csv["install"]["spec"][field]) {
                    facts.extend(items(&entry["rules"]).iter().map(|rule| {
                        format!(
                            "{field} {} {}",
                            entry["serviceAccountName"],
                            json!(
                                ["apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"]
                                    .map(|part| items(&rule[part]))
                            )
                        )
                    }));
                }
            }
            facts.extend(items(&csv["webhookdefinitions"]).iter().map(|hook| {
                json!(
                    [
                        "type",
                        "generateName",
                        "deploymentName",
                        "targetPort",
                        "webhookPath",
                        "rules",
                        "conversionCRDs",
                        "failurePolicy"
                    ]
                    .map(|part| &hook[part])
                )
                .to_string()
            }));
            facts.extend(
                items(&csv["customresourcedefinitions"]["owned"])
                    .iter()
                    .map(|owned| format!("{} {}", owned["name"], owned["version"])),
            );
            facts.extend(items(&csv["install"]["spec"]["deployments"]).iter().map(|entry| {
                format!("{} {}", entry["name"], entry["spec"]["template"]["spec"]["containers"][0]["image"])
            }));
            facts
        };
    for name in BUNDLES {
        let source = corpus.join("bundles").join(name);
        let notes = import(&workspace, &source, name).to_string();
        let (old, new) = (essence(&csv_in(&source)), essence(&csv_in(&workspace.path(&format!("{name}/dist/bundle")))));
        assert_eq!(old.symmetric_difference(&new).collect::<Vec<_>>(), Vec::<&String>::new(), "{name}");
        let [old, new] = [&source, &workspace.path(&format!("{name}/dist/bundle"))].map(|folder| csv_in(folder));
        let [old, new] = [&old, &new].map(|csv| items(&csv["customresourcedefinitions"]["owned"]));
        for entry in old {
            let kept =
                new.iter().find(|one| one["name"] == entry["name"] && one["version"] == entry["version"]).unwrap();
            let mut found = Vec::new();
            for (field, value) in entry.as_object().unwrap().iter().filter(|(field, _)| *field != "group") {
                differences(value, &kept[field], field, &mut found);
            }
            assert_eq!(found, [""; 0], "{name}: {}", entry["name"]);
        }
        if name == "opentelemetry" {
            let line = "helm template a opentelemetry/dist/chart -n moved --set webhooks.certificates=certManager";
            let rendered = workspace.ok(line).never_says("opentelemetry-operator-system").stdout;
            let crd = find(&documents(&rendered), "CustomResourceDefinition", "opentelemetrycollectors").clone();
            assert!(
                crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]
                    .as_str()
                    .unwrap()
                    .starts_with("moved/")
            );
        }
        assert_eq!(notes.contains("no longer claims SingleNamespace"), name.contains("scheduler"), "{name}: {notes}");
        workspace.ok(&format!("helm lint --strict {name}/dist/chart"));
    }
}

#[test]
fn a_kubebuilder_operator_gets_a_chart_and_a_bundle() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let mount = "volumeMounts: [{name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}], args: [--leader-election-namespace=home, '${dunnage.text}'], name: main,";
    let objects = [
        charts::operator(charts::RECONCILES).replace("namespace: @", "namespace: home").replace("name: main,", mount).replace("port: 443", "port: 443, targetPort: 9443"),
        charts::crd("Thing"),
        charts::dead_webhook("hook, annotations: {cert-manager.io/inject-ca-from: home/serving}").replace("namespace: @", "namespace: home"),
        "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving, namespace: home}, spec: {dnsNames: [operator.home.svc], secretName: cert}}".into(),
    ];
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": documents(&objects.join("\n---\n").replace('@', "a"))});
    workspace.write_exactly("list.json", list.to_string());
    let stdin = || std::fs::File::open(workspace.path("list.json")).unwrap();
    Output::of(workspace.command("dunnage import - --out mine --name mine").stdin(stdin()))
        .ok()
        .says("claims only AllNamespaces");
    Output::of(workspace.command("dunnage import - --out mine").stdin(stdin())).refuses("nothing was written");
    assert_eq!(yaml(&workspace.read("mine/dunnage.yaml"))["crds"][0]["onUninstall"], "block");
    workspace.ok("dunnage generate -f mine");
    let rendered = workspace.template("a dist/chart -n moved");
    assert_eq!(find(&rendered, "Certificate", "serving")["spec"]["dnsNames"][0], "operator.moved.svc");
    assert_eq!(
        find(&rendered, "ValidatingWebhookConfiguration", "hook")["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
        "moved/serving"
    );
    assert_eq!(
        find(&rendered, "Deployment", "operator")["spec"]["template"]["spec"]["containers"][0]["args"],
        json!(["--leader-election-namespace=moved", "${dunnage.text}"])
    );
    let csv = yaml(&workspace.read("dist/bundle/manifests/mine.clusterserviceversion.yaml"))["spec"].take();
    assert_eq!(
        (
            &csv["webhookdefinitions"][0]["targetPort"],
            &csv["install"]["spec"]["clusterPermissions"][0]["rules"][0]["apiGroups"][0]
        ),
        (&json!(9443), &json!("a.test"))
    );
    workspace.ok("dunnage check dist/bundle");
}

#[test]
fn an_upgrade_from_the_old_chart_keeps_every_object() {
    for helm in Helm::Four.or_both() {
        let Some(sandbox) = Sandbox::new(helm) else { return };
        let operator = charts::operator(charts::RECONCILES)
            .replace("name: operator", "name: '{{ .Release.Name }}-old'")
            .replace("namespace: @", "namespace: '{{ .Release.Namespace }}'");
        let operator = operator.replace("run: operator", "run: '{{ .Release.Name }}'");
        charts::chart(
            &sandbox,
            &sandbox.tag,
            &[
                ("templates/a.yaml", &operator),
                ("crds/thing.yaml", &charts::crd("Thing")),
                ("templates/crd.yaml", &charts::crd("Other")),
            ],
        );
        sandbox.ok("helm install mine @ -n @");
        sandbox.apply(
            &[charts::resource("Thing", "@", "data", ""), charts::resource("Other", "@", "data", "")].join("\n---\n"),
        );
        import(&sandbox, &sandbox.path(&sandbox.tag), "new");
        let before = sandbox.listing();
        sandbox.ok("helm upgrade mine new/dist/chart -n @ --set crds.policy=adopt");
        sandbox.assert_settles(&before, &["sh.helm.release.v1.mine.v2", "dunnage-mine"]);
        assert_eq!(sandbox.get("crd/things.@.test")["metadata"]["annotations"]["meta.helm.sh/release-name"], "mine");
    }
}

#[test]
fn only_what_a_container_requests_gets_a_limit() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let first = "initContainers: [{name: first, image: a, resources: {requests: {memory: 512Mi}}}]";
    workspace.write("a.yaml", format!("---\n{}", charts::deployment("a", 1, "true", first)));
    let notes = import(&workspace, &workspace.path("a.yaml"), "new").to_string();
    assert!(notes.contains("killed if it needs more") && !notes.contains("a/main"), "{notes}");
    let rendered = workspace.template("a new/dist/chart");
    let pod = &find(&rendered, "Deployment", "a")["spec"]["template"]["spec"];
    assert_eq!(
        pod["initContainers"][0]["resources"],
        json!({"requests": {"memory": "512Mi"}, "limits": {"memory": "2048Mi"}})
    );
    let unlimited = pod["containers"][0]["resources"].to_string();
    assert!(!unlimited.contains("cpu") && !unlimited.contains("memory"), "{unlimited}");
}

#[test]
fn a_value_of_the_wrong_type_is_named_with_its_line() {
    let workspace = Workspace::new();
    workspace.write(
        "a.yaml",
        format!("# One\n---\n{}", charts::deployment("a", 1, "true", "").replace("replicas: 1", "replicas: '1'")),
    );
    workspace.run("dunnage import a.yaml").refuses("a.yaml:3: spec.replicas");
}

#[test]
fn no_damaged_manifest_or_bundle_panics() {
    let workspace = Workspace::new();
    let manifests = [charts::operator(charts::RECONCILES), charts::crd("Thing"), charts::dead_webhook("a")]
        .join("\n---\n")
        .replace('@', "a");
    workspace.package("out", "webhooks: [{name: a.b.c, type: validating, path: /, rules: [{apiGroups: [a]}]}]");
    let csv = yaml(&workspace.read("out/bundle/manifests/widget-operator.clusterserviceversion.yaml"));
    for (objects, damage) in
        [json!(documents(&manifests)), json!([csv])].iter().flat_map(|whole| crate::support::damaged(whole, 80))
    {
        workspace.write_exactly("damaged.json", objects.to_string());
        for command in ["import damaged.json --out imported --force", "check damaged.json"] {
            let output = workspace.run(&format!("dunnage {command}"));
            assert!(matches!(output.code, 0 | 1), "{command}: {damage}: {}", output.stderr);
        }
    }
}
