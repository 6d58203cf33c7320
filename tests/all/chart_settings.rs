//! The values that every chart offers, as real Helm renders them.

use serde_json::{Value, json};

use crate::support::{
    Helm, Workspace, find, noise,
    small_spec::{generated, names, pod, rendered, write_spec},
    yaml,
};

const OPERATOR: &str = "
targets: [helm]
crds: [{file: things.yaml}]
values: {level: {type: string, default: info}, other: {type: string, default: a}}
workloads:
  - name: manager
    metricsPort: 8443
    metricsScheme: https
    spec: {strategy: {rollingUpdate: {maxSurge: 2}}}
    pod:
      imagePullSecrets: [{name: own}]
      volumes: [{name: config, configMap: {name: config}}]
      containers:
        - name: manager
          image: a
          env: [{name: A, value: a}, {name: B, value: b}]
          resources: {requests: {cpu: 10m, memory: 1Gi}, limits: {memory: 2Gi}}
          livenessProbe: {httpGet: {port: 8081}, periodSeconds: 5}
        - {name: proxy, image: b}
  - {name: agent, kind: DaemonSet, pod: {containers: [{name: a, image: a}]}}
webhooks:
  - {name: one.a.test, type: validating, path: /a, options: {timeoutSeconds: 5}, rules: &pods [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  - {name: two.a.test, type: validating, path: /b, rules: *pods}
hooks: [{name: setup, events: [post-install], pod: {containers: [{name: a, image: 'localhost:5000/x/setup:1'}]}}]
objects:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {level: '${dunnage.values.level}', fixed: one}}
  - object:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: shipped}
      spec:
        selector: {matchLabels: {app: shipped}}
        template:
          spec:
            imagePullSecrets: [{name: own}]
            initContainers: [{name: a, image: busybox}]
            containers: [{name: b, image: 'quay.io/x/b:1', envFrom: [{configMapRef: {name: config}}]}]
  - object: {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {containers: [{name: a, image: '${dunnage.image}'}]}}}}
";

/// With cert-manager's certificate, which is the same in each rendering.
#[track_caller]
fn with(workspace: &mut Workspace, values: &str) -> Vec<Value> {
    let mut all = yaml("webhooks: {certificates: certManager}");
    crate::support::overlay(&mut all, &yaml(values));
    rendered(workspace, &serde_yaml::to_string(&all).unwrap())
}

#[test]
fn a_user_adds_volumes_and_sets_strategy_names_monitor_and_webhooks() {
    let Some(mut workspace) = generated(OPERATOR) else { return };
    let plain = with(&mut workspace, "metrics: {serviceMonitor: {enabled: true}}");
    assert_eq!(find(&plain, "Deployment", "manager")["spec"]["strategy"], json!({"rollingUpdate": {"maxSurge": 2}}));
    let unverified =
        json!([{"port": "metrics", "interval": "30s", "scheme": "https", "tlsConfig": {"insecureSkipVerify": true}}]);
    assert_eq!(find(&plain, "ServiceMonitor", "")["spec"]["endpoints"], unverified);
    let settings = |objects: &[Value], index: usize| {
        let webhook = &find(objects, "ValidatingWebhookConfiguration", "")["webhooks"][index];
        json!([webhook["failurePolicy"], webhook["timeoutSeconds"]])
    };
    assert_eq!([settings(&plain, 0), settings(&plain, 1)], [json!([null, 5]), json!([null, null])]);

    let objects = with(
        &mut workspace,
        "
nameOverride: short
updateStrategy: {type: Recreate}
extraVolumes: [{name: ca, secret: {secretName: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
containers: {proxy: {extraVolumeMounts: [{name: ca, mountPath: /proxy}]}}
workloads: {agent: {updateStrategy: {type: OnDelete}, extraVolumes: [{name: b, emptyDir: {}}]}}
webhooks: {failurePolicy: Ignore, overrides: {two.a.test: {failurePolicy: Fail, timeoutSeconds: 2}}}
metrics:
  serviceMonitor:
    enabled: true
    tlsConfig: {serverName: a}
    relabelings: [{action: drop}]
    metricRelabelings: [{action: keep}]
    endpoint: {scrapeTimeout: 5s}
",
    );
    assert_eq!(find(&objects, "Deployment", "r-short-manager")["spec"]["strategy"]["type"], "Recreate");
    assert!(find(&objects, "Deployment", "manager")["spec"]["strategy"]["rollingUpdate"].is_null());
    assert_eq!(find(&objects, "DaemonSet", "agent")["spec"]["updateStrategy"], json!({"type": "OnDelete"}));
    let manager = pod(&objects, "Deployment", "manager");
    assert_eq!(names(&manager["volumes"]), ["config", "webhook-certificate", "ca"]);
    assert_eq!(names(&manager["containers"][0]["volumeMounts"]), ["webhook-certificate", "ca"]);
    assert_eq!(manager["containers"][1]["volumeMounts"], json!([{"name": "ca", "mountPath": "/proxy"}]));
    assert_eq!(names(&pod(&objects, "DaemonSet", "agent")["volumes"]), ["b"]);
    assert_eq!([settings(&objects, 0), settings(&objects, 1)], [json!(["Ignore", 5]), json!(["Fail", 2])]);
    let endpoint =
        "{port: metrics, interval: 30s, scheme: https, tlsConfig: {serverName: a}, relabelings: [{action: drop}],
        metricRelabelings: [{action: keep}], scrapeTimeout: 5s}";
    assert_eq!(find(&objects, "ServiceMonitor", "")["spec"]["endpoints"][0], yaml(endpoint));
}

#[test]
fn pod_spec_is_merged_last_and_containers_by_name() {
    let Some(mut workspace) = generated(OPERATOR) else { return };
    let mut expected = pod(&with(&mut workspace, "{}"), "Deployment", "manager").clone();
    let objects = with(
        &mut workspace,
        "
priorityClassName: low
podSpec:
  hostNetwork: true
  priorityClassName: high
  terminationGracePeriodSeconds: 1000000
  initContainers: [{name: wait, image: w}]
  containers:
    - {name: added, image: c}
    - name: manager
      env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: C, value: c}]
      livenessProbe: {httpGet: null, tcpSocket: {port: 1}}
",
    );
    let changes = "
hostNetwork: true
priorityClassName: high
terminationGracePeriodSeconds: 1000000
initContainers: [{name: wait, image: w}]
containers: {'0': {env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: B, value: b}, {name: C, value: c}]}}
";
    crate::support::overlay(&mut expected, &yaml(changes));
    expected["containers"][0]["livenessProbe"] = json!({"periodSeconds": 5, "tcpSocket": {"port": 1}});
    expected["containers"].as_array_mut().unwrap().push(json!({"name": "added", "image": "c"}));
    assert_eq!(*pod(&objects, "Deployment", "manager"), expected);
    workspace
        .run("helm template r dist/chart --set podSpec.containers[0].name=manger")
        .refuses("names manger, which the pod lacks");
}

#[test]
fn extra_objects_are_data_that_goes_with_the_release() {
    let Some(mut workspace) = generated(OPERATOR) else { return };
    let objects = with(
        &mut workspace,
        "
commonLabels: {team: a}
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: mine, labels: {a: b}, finalizers: [a.test/b]}, data: {rule: \"{{ $labels.pod }}\\n\"}}
  - {apiVersion: a.test/v1, kind: Thing, metadata: {name: first, namespace: there}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: scratch, annotations: {helm.sh/resource-policy: delete}}}
",
    );
    let mine = find(&objects, "ConfigMap", "mine");
    assert_eq!(
        (&mine["data"]["rule"], &mine["metadata"]["finalizers"]),
        (&json!("{{ $labels.pod }}\n"), &json!(["a.test/b"]))
    );
    let labels = &mine["metadata"]["labels"];
    assert_eq!([&labels["a"], &labels["team"], &labels["app.kubernetes.io/instance"]], ["b", "a", "r"]);
    assert_eq!(mine["metadata"].get("annotations"), None);
    let policy = |kind, name| &find(&objects, kind, name)["metadata"]["annotations"]["helm.sh/resource-policy"];
    assert_eq!([policy("PersistentVolumeClaim", "data"), policy("Namespace", "scratch")], ["keep", "delete"]);
    let thing = &find(&objects, "Thing", "first")["metadata"];
    assert_eq!([&thing["namespace"], &thing["annotations"]["dunnage.dev/goes-with-release"]], ["there", "true"]);
    workspace.run("helm template r dist/chart --set extraObjects[0].kind=Secret").refuses("apiVersion");
}

#[test]
fn a_change_of_configuration_restarts_the_pods_that_read_it_and_no_others() {
    let Some(workspace) = generated(OPERATOR) else { return };
    let templates = |values: &str| {
        workspace.write_exactly("values.yaml", values);
        let objects = workspace.template("r dist/chart -f values.yaml");
        [("Deployment", "manager"), ("DaemonSet", "shipped"), ("DaemonSet", "agent")]
            .map(|(kind, name)| find(&objects, kind, name)["spec"]["template"].clone())
    };
    let changed = |before: &[Value; 3], after: [Value; 3]| [0, 1, 2].map(|index| before[index] != after[index]);
    let before = templates("");
    assert_eq!(changed(&before, templates("level: debug")), [true, true, false]);
    assert_eq!(changed(&before, templates("{other: b, commonAnnotations: {a: b}}")), [false; 3]);
    let mounted = |data: &str| {
        templates(&format!(
            "workloads: {{agent: {{extraVolumes: [{{name: a, secret: {{secretName: mine}}}}]}}}}\n\
             extraObjects: [{{apiVersion: v1, kind: Secret, metadata: {{name: mine}}, stringData: {{a: {data}}}}}]"
        ))
    };
    assert_eq!(changed(&mounted("one"), mounted("two")), [false, false, true]);
    write_spec(&workspace, &OPERATOR.replace("fixed: one", "fixed: two"));
    workspace.ok("dunnage generate");
    assert_eq!(changed(&before, templates("")), [true, true, false]);
}

#[test]
fn every_pod_follows_the_registry_and_the_pull_secrets() {
    let Some(mut workspace) = generated(OPERATOR) else { return };
    let plain = with(&mut workspace, "{}");
    assert_eq!(pod(&plain, "DaemonSet", "shipped")["containers"][0]["image"], "quay.io/x/b:1");
    assert_eq!(pod(&plain, "Job", "once").get("imagePullSecrets"), None);
    let objects =
        with(&mut workspace, "{global: {imageRegistry: m.test/p}, imagePullSecrets: [{name: pull}, {name: own}]}");
    let pods: Vec<_> =
        objects.iter().map(|object| &object["spec"]["template"]["spec"]).filter(|pod| pod.is_object()).collect();
    assert_eq!(pods.len(), 7);
    for pod in pods {
        let mut secrets = names(&pod["imagePullSecrets"]);
        secrets.sort_unstable();
        assert_eq!(secrets, ["own", "pull"], "{pod}");
    }
    let image = |kind, name, list: &str| &pod(&objects, kind, name)[list][0]["image"];
    assert_eq!(image("DaemonSet", "shipped", "initContainers"), "m.test/p/busybox");
    assert_eq!(image("DaemonSet", "shipped", "containers"), "m.test/p/x/b:1");
    assert_eq!(image("Job", "setup", "containers"), "m.test/p/x/setup:1");
    assert_eq!(image("Job", "once", "containers"), "m.test/p/a");
    // A Job cannot be changed.
    let job = |objects: &[Value]| find(objects, "Job", "once")["metadata"]["name"].clone();
    assert_ne!(job(&plain), job(&objects));
    assert_ne!(job(&plain), job(&with(&mut workspace, "image: {tag: b}")));
}

#[test]
fn a_user_can_remove_a_limit() {
    let Some(mut workspace) = generated(OPERATOR) else { return };
    for (values, limits) in [
        ("{}", json!({"cpu": "10m", "memory": "2Gi"})),
        ("resources: {limits: {cpu: null}}", json!({"memory": "2Gi"})),
        ("resources: {limits: {cpu: none, memory: null}}", Value::Null),
        ("resources: {limits: null}", Value::Null),
    ] {
        let objects = with(&mut workspace, values);
        let resources = &pod(&objects, "Deployment", "manager")["containers"][0]["resources"];
        assert_eq!((&resources["limits"], &resources["requests"]["cpu"]), (&limits, &json!("10m")), "{values}");
    }
    let notes = |flags: &str| workspace.ok(&format!("helm install r dist/chart --dry-run=client {flags}"));
    notes("--set resources.limits.cpu=null").says("The container manager has no cpu limit").says("LimitRange");
    notes("").never_says("has no cpu limit");
}

#[test]
fn an_account_and_roles_in_objects_have_the_values_of_generated_ones() {
    let Some(mut workspace) = generated(
        "
targets: [helm]
workloads:
  - {name: manager, pod: {serviceAccountName: op, containers: [{name: a, image: a}]}}
  - {name: second, pod: {serviceAccountName: op, containers: [{name: a, image: a}]}}
objects:
  - object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: op, annotations: {own: a}}}
  - object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: op}}
  - object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: op}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op}
      subjects: [{kind: ServiceAccount, name: op, namespace: '${dunnage.namespace}'}, {kind: ServiceAccount, name: op, namespace: other}]
  - object:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: op}
      webhooks: [{name: m.a.test, admissionReviewVersions: [v1], clientConfig: {url: 'https://a.test'}, sideEffects: None, failurePolicy: Fail}]
",
    ) else {
        return;
    };
    let values = "{serviceAccount: {name: mine, annotations: {role: b}}, webhooks: {failurePolicy: Ignore}}";
    let objects = rendered(&mut workspace, values);
    assert_eq!(find(&objects, "ServiceAccount", "mine")["metadata"]["annotations"], json!({"own": "a", "role": "b"}));
    assert_eq!(names(&find(&objects, "ClusterRoleBinding", "op")["subjects"]), ["mine", "op"]);
    assert_eq!(["manager", "second"].map(|name| &pod(&objects, "Deployment", name)["serviceAccountName"]), ["mine"; 2]);
    assert_eq!(find(&objects, "MutatingWebhookConfiguration", "op")["webhooks"][0]["failurePolicy"], "Ignore");

    let objects = rendered(&mut workspace, "{serviceAccount: {create: false}, rbac: {create: false}}");
    let named: Vec<_> = objects.iter().filter(|it| it["metadata"]["name"] == "op").map(|it| &it["kind"]).collect();
    assert_eq!(named, ["MutatingWebhookConfiguration"]);
    assert_eq!(pod(&objects, "Deployment", "manager")["serviceAccountName"], "op");
    // An earlier chart had neither group of values.
    let objects = rendered(&mut workspace, "{serviceAccount: null, webhooks: null}");
    find(&objects, "ServiceAccount", "op");
    assert_eq!(find(&objects, "MutatingWebhookConfiguration", "op")["webhooks"][0]["failurePolicy"], "Fail");
}

/// `helm upgrade --reuse-values` renders the new templates with the old chart's `values.yaml` in place of the new one.
#[test]
fn the_values_of_an_earlier_chart_give_the_same_objects() {
    const NEW: [&str; 14] = [
        "extraVolumes",
        "extraVolumeMounts",
        "podSpec",
        "updateStrategy",
        "extraObjects",
        "nameOverride",
        "scheme",
        "tlsConfig",
        "relabelings",
        "metricRelabelings",
        "endpoint",
        "failurePolicy",
        "timeoutSeconds",
        "overrides",
    ];
    fn strip(values: &mut Value) {
        let Some(entries) = values.as_object_mut() else { return };
        entries.retain(|key, _| !NEW.contains(&key.as_str()) && key != "added");
        entries.values_mut().for_each(strip);
    }
    let added = "
---
values: {added.seconds: {type: integer, default: 7}, added.enabled: {type: boolean, default: true}}
workloads: {'0': {spec: {minReadySeconds: '${dunnage.values.added.seconds}'}}, '1': {when: added.enabled}}
";
    let Some(mut workspace) = generated(&format!("{OPERATOR}{added}")) else { return };
    let monitored = "metrics: {serviceMonitor: {enabled: true}}";
    let expected = with(&mut workspace, monitored);
    let mut values = yaml(&workspace.read("dist/chart/values.yaml"));
    strip(&mut values);
    workspace.write_exactly("dist/chart/values.yaml", values.to_string());
    assert_eq!(with(&mut workspace, monitored), expected);

    values.as_object_mut().unwrap().remove("workloads");
    workspace.write_exactly("dist/chart/values.yaml", values.to_string());
    workspace.run("helm template r dist/chart").refuses("--reset-then-reuse-values");
}

#[test]
fn a_users_text_stays_text_in_every_kind_of_value_or_is_refused() {
    let about = "values: {level: {description: \"one\\r\\ntwo\\rthree\", default: \"`\\x7f\"}}";
    let Some(mut workspace) = generated(&format!("{OPERATOR}---\n{about}")) else { return };
    assert!(workspace.read("dist/chart/README.md").contains("| `level` | see values.yaml | one two three |\n"));
    for text in ["a\u{7f}b", "a\u{85}b", "<no value>", "a\u{2028}b\u{feff}", "a\n", "<<"] {
        let pod_values =
            json!({"nodeSelector": {text: text}, "priorityClassName": text, "serviceAccount": {"name": text}});
        let mut values = pod_values.clone();
        values["podAnnotations"] = json!({text: text});
        values["extraVolumes"] = json!([{"name": text}]);
        values["workloads"]["agent"] = pod_values;
        values["workloads"]["agent"]["podSpec"] = json!({"hostname": text});
        values["extraObjects"] =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "mine"}, "data": {"a": text}}]);
        workspace.write_exactly("values.yaml", serde_yaml::to_string(&values).unwrap().replace("<<:", "'<<':"));
        for helm in Helm::BOTH {
            workspace.helm = helm;
            let objects = workspace.template("r dist/chart -f values.yaml");
            let (manager, agent) = (pod(&objects, "Deployment", "manager"), pod(&objects, "DaemonSet", "agent"));
            for pod in [manager, agent, pod(&objects, "Job", "uninstall")] {
                assert_eq!([&pod["nodeSelector"][text], &pod["priorityClassName"]], [text; 2], "{helm:?}");
            }
            assert_eq!([&manager["serviceAccountName"], &agent["serviceAccountName"], &agent["hostname"]], [text; 3]);
            assert_eq!([&manager["volumes"][2]["name"], &find(&objects, "ConfigMap", "mine")["data"]["a"]], [text; 2]);
            assert_eq!(
                find(&objects, "Deployment", "manager")["spec"]["template"]["metadata"]["annotations"][text],
                text
            );
            assert_eq!(find(&objects, "ServiceAccount", text)["metadata"]["name"], text);
        }
    }
}

#[test]
fn a_chart_too_large_for_helms_record_is_refused() {
    let workspace = Workspace::new();
    let mut random = fastrand::Rng::with_seed(1);
    let file = "targets: [helm]\nchart: {files: {files/large: large}}";
    workspace.write_exactly("large", "a".repeat(900_000));
    write_spec(&workspace, file);
    workspace.ok("dunnage generate");
    workspace.write_exactly("large", noise(&mut random, 1_000_000));
    workspace.run("dunnage publish --to pages").refuses("Helm's record would take").says("files/large");
    assert!(!workspace.path("pages/index.yaml").exists());
    // An object is stored twice: as its template, and as what that gives.
    let object = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: large}}, data: {{a: {}}}}}",
        noise(&mut random, 550_000)
    );
    write_spec(&workspace, &format!("targets: [helm]\nobjects: [{{object: {object}}}]"));
    workspace.run("dunnage generate").refuses("templates/objects/large.configmap.yaml");
}
