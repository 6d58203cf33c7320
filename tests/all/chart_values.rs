//! The author's own values, as real Helm renders them and as the bundle has them.

use serde_json::{Value, json};

use crate::support::{
    Workspace, find, items, pointers,
    small_spec::{csv, generated, names, pod, rendered, write_spec},
    yaml,
};

fn bundle_pod(workspace: &Workspace) -> Value {
    csv(workspace)["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"].take()
}

pub const TYPED: &str = "
values:
  port: {type: integer, default: 8080}
  host: {type: boolean, default: false}
  grace: {type: [integer, 'null']}
  dns: {type: object, default: {searches: [a.test]}}
workloads:
  '0':
    metricsPort: ${dunnage.values.port}
    podLabels: {port: '${dunnage.values.port}'}
    spec: {minReadySeconds: '${dunnage.values.port}'}
    pod:
      hostNetwork: ${dunnage.values.host}
      terminationGracePeriodSeconds: ${dunnage.values.grace}
      dnsConfig: ${dunnage.values.dns}
      containers:
        '0':
          args: ['${dunnage.values.port}']
          env: [{name: HOST, value: '${dunnage.values.host}'}]
          ports: [{containerPort: '${dunnage.values.port}'}]
          readinessProbe: {tcpSocket: {port: '${dunnage.values.port}'}}
objects:
  - object: {apiVersion: v1, kind: ConfigMap, metadata: {name: known}, data: {port: '${dunnage.values.port}'}}
  - target: helm
    object:
      apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {name: unknown, annotations: {port: '${dunnage.values.port}'}}
      spec:
        maxReplicaCount: ${dunnage.values.port}
        threshold: ${dunnage.text.port}
        env: [{name: A, value: '${dunnage.values.port}'}]
";

#[test]
fn a_whole_field_has_its_values_type_unless_the_schema_wants_text() {
    let Some(mut workspace) = generated(TYPED) else { return };
    let check = |pod: &Value, port: u64, host: bool| {
        let main = &pod["containers"][0];
        assert_eq!((&pod["hostNetwork"], &main["env"][0]["value"]), (&json!(host), &json!(host.to_string())));
        assert_eq!((&main["ports"][0]["containerPort"], &main["args"]), (&json!(port), &json!([port.to_string()])));
        assert_eq!(main["readinessProbe"]["tcpSocket"]["port"], port);
        assert_eq!(pod["dnsConfig"], json!({"searches": ["a.test"]}));
    };
    check(&bundle_pod(&workspace), 8080, false);
    assert_eq!(bundle_pod(&workspace).get("terminationGracePeriodSeconds"), None);

    let values =
        "{port: 1000000, host: true, grace: 0, metrics: {service: {enabled: true}}, networkPolicy: {enabled: true}}";
    let objects = rendered(&mut workspace, values);
    check(pod(&objects, "Deployment", "manager"), 1_000_000, true);
    let deployment = &find(&objects, "Deployment", "manager")["spec"];
    assert_eq!(deployment["minReadySeconds"], 1_000_000);
    assert_eq!(deployment["template"]["metadata"]["labels"]["port"], "1000000");
    assert_eq!(deployment["template"]["spec"]["terminationGracePeriodSeconds"], 0);
    assert_eq!(find(&objects, "ConfigMap", "known")["data"]["port"], "1000000");
    assert_eq!(find(&objects, "Service", "metrics")["spec"]["ports"][0]["port"], 1_000_000);
    let ingress = &find(&objects, "NetworkPolicy", "manager")["spec"]["ingress"];
    assert_eq!(*ingress, json!([{"ports": [{"port": 1_000_000, "protocol": "TCP"}]}]));
    let unknown = find(&objects, "ScaledObject", "unknown");
    let spec =
        json!({"maxReplicaCount": 1_000_000, "threshold": "1000000", "env": [{"name": "A", "value": "1000000"}]});
    assert_eq!((&unknown["spec"], &unknown["metadata"]["annotations"]["port"]), (&spec, &json!("1000000")));
}

#[test]
fn a_resource_of_the_packages_own_kind_is_typed_by_its_crd() {
    let fields = "{text: {type: string}, count: {type: integer}, either: {x-kubernetes-int-or-string: true}}";
    let Some(mut workspace) = generated(&format!(
        "
targets: [helm]
values: {{size: {{type: integer, default: 3}}}}
crds:
  - definition:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {{name: pools.a.test}}
      spec:
        group: a.test
        names: {{kind: Pool, plural: pools}}
        versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {{type: object, properties: {fields}}}}}}}}}}}]
objects:
  - object: {{apiVersion: a.test/v1, kind: Pool, metadata: {{name: p}}, spec: {{text: &size '${{dunnage.values.size}}', count: *size, either: *size}}}}
"
    )) else {
        return;
    };
    assert_eq!(find(&rendered(&mut workspace, ""), "Pool", "p")["spec"], json!({"text": "3", "count": 3, "either": 3}));
}

#[test]
fn values_nest_in_each_spelling_and_a_nested_one_can_be_required() {
    let Some(mut workspace) = generated(
        "
targets: [helm]
values:
  agent.enabled: {type: boolean, default: false, description: Runs the agent.}
  cache:
    type: object
    required: [size]
    properties: {size: {type: integer}, port: {type: integer, default: 6379}}
  log: {type: object, default: {level: info}, properties: {level: {enum: [info, debug]}}}
  loose: {type: object, default: {enabled: true}}
objects:
  - when: agent.enabled
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: agent}, data: {size: '${dunnage.values.cache.size}'}}
  - when: loose.enabled
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: rest}, data: {a: '${dunnage.values.log.level}:${dunnage.values.cache.port}'}}
",
    ) else {
        return;
    };
    assert!(workspace.read("dist/chart/values.yaml").contains("agent:\n  # Runs the agent.\n  enabled: false\n"));
    assert_eq!(find(&rendered(&mut workspace, ""), "ConfigMap", "rest")["data"]["a"], "info:6379");
    let objects = rendered(&mut workspace, "{agent: {enabled: true}, cache: {size: 0}, loose: {enabled: false}}");
    assert_eq!(find(&objects, "ConfigMap", "agent")["data"]["size"], "0");
    assert!(!json!(objects).to_string().contains("6379"));
    for (setting, words) in
        [("agent.enabled=true", "cache.size is required"), ("agent.enabeld=true", "enabeld"), ("log.level=x", "level")]
    {
        workspace.run(&format!("helm template r dist/chart --set {setting}")).refuses(words);
    }
}

#[test]
fn values_leave_arguments_out_and_repeat_them() {
    let Some(mut workspace) = generated(
        "
values:
  proxy: {type: string, default: ''}
  workers: {type: [integer, 'null']}
  debug: {type: boolean, default: false}
  features: {type: array, items: {type: string}, default: [one, '${dunnage.namespace}']}
  command: {type: array, default: []}
  tolerate: {type: array, items: {type: object}, default: [{key: a}]}
workloads:
  '0':
    pod:
      tolerations: ${dunnage.values.tolerate}
      containers:
        '0':
          command: ${dunnage.values.command}
          args:
            - \"script\\n\"
            - --proxy=${dunnage.optional.proxy}
            - --workers=${dunnage.optional.workers}
            - --debug${dunnage.when.debug}
            - --feature=${dunnage.each.features}
          env: [{name: PROXY, value: '${dunnage.optional.proxy}'}]
objects:
  - target: helm
    object: {apiVersion: a.test/v1, kind: Matrix, metadata: {name: m}, rows: [['${dunnage.each.features}'], [last]]}
",
    ) else {
        return;
    };
    let defaults = json!(["script\n", "--feature=one", "--feature=${dunnage.namespace}"]);
    for pod in [&bundle_pod(&workspace), pod(&rendered(&mut workspace, ""), "Deployment", "manager")] {
        let main = &pod["containers"][0];
        assert_eq!((&main["args"], &main["env"], &main["command"]), (&defaults, &Value::Null, &Value::Null));
        assert_eq!(pod["tolerations"], json!([{"key": "a"}]));
    }
    let values = "{proxy: 'a: b', workers: 0, debug: true, features: ['on'], command: [run, 5], extraArgs: [--last]}";
    let objects = rendered(&mut workspace, values);
    let main = &pod(&objects, "Deployment", "manager")["containers"][0];
    assert_eq!(main["args"], json!(["script\n", "--proxy=a: b", "--workers=0", "--debug", "--feature=on", "--last"]));
    assert_eq!((&main["command"], &main["env"]), (&json!(["run", "5"]), &json!([{"name": "PROXY", "value": "a: b"}])));
    assert_eq!(find(&objects, "Matrix", "m")["rows"], json!([["on"], ["last"]]));
}

/// Each part that a switch can take away has that switch's name in it.
pub const SWITCHED: &str = "
watch: {namespaces: list, all: true, olm: {namespaces: none, all: true}}
values:
  agent.enabled: {type: boolean, default: false}
  sidecar: {type: boolean, default: false}
  guard: {type: boolean, default: false}
  gizmos: {type: boolean, default: false}
  token: {type: string, required: true}
workloads:
  - name: manager
    rules: [{when: gizmos, apiGroups: [other.test], resources: [gizmos], verbs: [create]}]
    pod:
      volumes: [{name: sidecar-key, secret: {secretName: key}}, {name: shared, emptyDir: {}}]
      containers:
        - name: sidecar
          when: sidecar
          image: b
          ports: [{containerPort: 15000}]
          env: [{name: TOKEN, value: '${dunnage.values.token}'}]
          volumeMounts: [{name: sidecar-key, mountPath: /key}, {name: shared, mountPath: /shared}]
        - {name: manager, image: a, volumeMounts: [{name: shared, mountPath: /shared}]}
    container: manager
  - name: agent
    kind: DaemonSet
    when: agent.enabled
    target: helm
    metricsPort: 9100
    leaderLease: agent-lease
    rules: [{apiGroups: [other.test], resources: [agentthings], verbs: [create]}]
    pod: {containers: [{name: a, image: a}]}
  - {name: console, target: olm, pod: {containers: [{name: a, image: console}]}}
webhooks:
  - {name: guard.a.test, when: guard, type: validating, path: /a, rules: &pods [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  - {name: agent.a.test, workload: agent, type: mutating, path: /a, rules: *pods}
hooks: [{name: agent-setup, when: agent.enabled, target: helm, events: [post-install], pod: {containers: [{name: a, image: a}]}}]
";

#[test]
fn what_is_switched_off_is_off_everywhere() {
    let Some(mut workspace) = generated(SWITCHED) else { return };
    let always = "
webhooks: {certificates: certManager}
networkPolicy: {enabled: true}
podSpec: {containers: [{name: sidecar, stdin: true}]}
workloads: {agent: {networkPolicy: {enabled: true}, metrics: {serviceMonitor: {enabled: true}}}}
";
    // The hook's scripts are the same in every chart.
    let text = |objects: &[Value]| {
        json!(objects.iter().filter(|it| it["data"]["common.sh"].is_null()).collect::<Vec<_>>()).to_string()
    };
    let off = rendered(&mut workspace, always);
    let bundle = csv(&workspace).to_string();
    for word in ["agent", "\"sidecar\"", "sidecar-key", "15000", "guard", "gizmos", "webhook", "Certificate", "9443"] {
        assert!(!text(&off).contains(word), "the chart has {word}");
        assert!(!bundle.contains(word), "the bundle has {word}");
    }
    assert!(!text(&off).contains("console") && bundle.contains("a-console"));
    assert!(
        !off.iter()
            .any(|object| object["kind"] == "Role" && object["metadata"]["name"].to_string().contains("manager"))
    );
    assert_eq!(names(&pod(&off, "Deployment", "manager")["volumes"]), ["shared"]);
    assert_eq!(names(&bundle_pod(&workspace)["containers"][0]["env"]), ["WATCH_NAMESPACE"]);

    let on = rendered(
        &mut workspace,
        &format!("{always}agent: {{enabled: true}}\nsidecar: true\nguard: true\ngizmos: true\ntoken: t"),
    );
    let manager = pod(&on, "Deployment", "manager");
    assert_eq!(names(&manager["volumes"]), ["sidecar-key", "shared", "webhook-certificate"]);
    assert_eq!(
        (names(&manager["containers"]), &manager["containers"][0]["stdin"]),
        (vec!["sidecar", "manager"], &json!(true))
    );
    for (kind, name) in
        [("DaemonSet", "agent"), ("Role", "agent"), ("Service", "agent-webhook"), ("Job", "agent-setup")]
    {
        find(&on, kind, name);
    }
    assert_eq!(
        find(&on, "Role", "manager")["rules"],
        json!([{"apiGroups": ["other.test"], "resources": ["gizmos"], "verbs": ["create"]}])
    );
    assert_eq!(names(&find(&on, "ValidatingWebhookConfiguration", "")["webhooks"]), ["guard.a.test"]);
    assert_eq!(items(&find(&on, "Certificate", "")["spec"]["dnsNames"]).len(), 2);
    assert_eq!(
        find(&on, "ConfigMap", "dunnage-r")["data"]["operands"],
        "leases.coordination.k8s.io own name:agent-lease\n"
    );
    let hook = pod(&on, "Job", "uninstall")["containers"][0]["env"].to_string();
    for word in ["daemonset/r-a-agent", "agentthings.other.test gizmos.other.test", "mutatingwebhookconfigurations/"] {
        assert!(hook.contains(word), "{word}: {hook}");
    }

    // The agent's webhook changes the certificate, which the manager must then load.
    let alone = rendered(&mut workspace, &format!("{always}guard: true"));
    let annotations = |objects| &find(objects, "Deployment", "manager")["spec"]["template"]["metadata"]["annotations"];
    assert_ne!(annotations(&alone), annotations(&on));
}

#[test]
fn the_bundle_can_claim_other_modes_than_the_chart() {
    let conversion = "
watch: {namespaces: list, all: true, olm: {namespaces: none, all: true}}
crds: [{file: things.yaml}]
webhooks: [{name: convert.a.test, type: conversion, path: /convert, crds: [things.a.test]}]
";
    let Some(workspace) = generated(conversion) else { return };
    let modes = csv(&workspace)["spec"]["installModes"].take();
    let supported: Vec<_> =
        items(&modes).iter().filter(|mode| mode["supported"] == true).map(|mode| &mode["type"]).collect();
    assert_eq!(supported, ["AllNamespaces"]);
    let objects = workspace.template("r dist/chart --set watch.namespaces={x,y}");
    assert_eq!(pod(&objects, "Deployment", "manager")["containers"][0]["env"][0]["value"], "x,y");
}

pub const IMAGES: &str = "
version: 1.2.0+build
values:
  operand.image: {type: string, format: image, default: 'ghcr.io/acme/operand:v${dunnage.version}'}
workloads:
  - name: manager
    podLabels: {version: '${dunnage.version}'}
    pod:
      initContainers: [{name: same, image: '${dunnage.image}'}, {name: operand, image: '${dunnage.values.operand.image}'}]
      containers:
        - name: manager
          image: example.com/a:${dunnage.version}
          args: ['${dunnage.version}', '${dunnage.image}', '${dunnage.values.operand.image}']
";

#[test]
fn the_version_and_each_image_are_written_once() {
    let Some(mut workspace) = generated(IMAGES) else { return };
    let check = |pod: &Value, operator: &str, operand: &str| {
        assert_eq!(pod["containers"][0]["args"], json!(["1.2.0+build", operator, operand]));
        let images =
            [&pod["containers"][0], &pod["initContainers"][0], &pod["initContainers"][1]].map(|it| &it["image"]);
        assert_eq!(images, [operator, operator, operand]);
    };
    let (operator, operand) = ("example.com/a:1.2.0_build", "ghcr.io/acme/operand:v1.2.0_build");
    check(&bundle_pod(&workspace), operator, operand);
    assert!(csv(&workspace)["spec"]["relatedImages"].to_string().contains(operand));
    let objects = rendered(&mut workspace, "");
    check(pod(&objects, "Deployment", "manager"), operator, operand);
    assert_eq!(
        find(&objects, "Deployment", "manager")["spec"]["template"]["metadata"]["labels"]["version"],
        "1.2.0_build"
    );
    // So `helm upgrade --reuse-values` has no old tag to keep.
    assert_eq!(yaml(&workspace.read("dist/chart/values.yaml"))["image"]["tag"], "");

    let values = "{global: {imageRegistry: m.test/x}, image: {tag: 2, pullPolicy: Never}, operand: {image: {digest: 'sha256:ab'}}}";
    let objects = rendered(&mut workspace, values);
    let pod = pod(&objects, "Deployment", "manager");
    check(pod, "m.test/x/a:2", "m.test/x/acme/operand:v1.2.0_build@sha256:ab");
    assert_eq!(pod["initContainers"][0]["imagePullPolicy"], "Never");
}

#[test]
fn a_new_version_with_the_old_image_tag_is_not_generated_without_a_word() {
    let workspace = Workspace::new();
    let with_tag = |tag: &str, more: &str| {
        write_spec(
            &workspace,
            &format!("workloads: {{'0': {{pod: {{containers: {{'0': {{image: 'a:{tag}'}}}}}}}}}}\n{more}"),
        );
        workspace.ok("dunnage generate")
    };
    with_tag("v1.1.0", "").says("the package's version is 1.2.0, and the operator's image has the tag v1.1.0");
    workspace.ok("dunnage publish --to pages").says("has the tag v1.1.0");
    for (tag, more) in [("v1.2.0-ubi", ""), ("1.1.0", "appVersion: v1.1.0"), ("${dunnage.version}", ""), ("edge", "")] {
        with_tag(tag, more).never_says("has the tag");
    }
}

#[test]
fn a_value_in_the_wrong_place_is_refused_with_its_place() {
    let workspace = Workspace::new();
    let values = "
values:
  word: {type: string, default: a}
  flag: {type: boolean, default: true}
  list: {type: array, default: []}
  map: {type: object, default: {}}
  secret: {type: string, required: true}
---
";
    let pod = |fields: &str| format!("workloads: {{'0': {{pod: {{{fields}}}}}}}");
    let main = |fields: &str| pod(&format!("containers: {{'0': {{{fields}}}}}"));
    let rule = |fields: &str| {
        format!("workloads: {{'0': {{rules: [{{apiGroups: [''], resources: [secrets], verbs: [get], {fields}}}]}}}}")
    };
    let object = |fields: &str| format!("objects: [{{target: helm, object: {{{fields}}}}}]");
    for (changes, words) in [
        (pod("hostNetwork: '${dunnage.values.word}'"), "pod.hostNetwork: expected true or false"),
        (pod("hostNetwork: '${dunnage.namespace}'"), "pod.hostNetwork: expected true or false"),
        (pod("hostNetwork: '${dunnage.values.flag} '"), "pod.hostNetwork: expected true or false"),
        (pod("hostNetwork: '${dunnage.values.flga}'"), "Did you mean `flag`?"),
        (pod("hostname: '${dunnage.optional.word}'"), "is in no list"),
        (pod("hostname: '${dunnage.typed}${dunnage.values.flag}'"), "`typed`, which is not known"),
        (pod("hostname: '${dunnage.lines.YQ==}'"), "which is not known"),
        (pod("containers: '${dunnage.values.list}'"), "pod.containers: a value cannot stand for all of this"),
        (pod("initContainers: ['${dunnage.each.list}']"), "initContainers[0]: a value cannot stand for all of this"),
        (main("workingDir: '${dunnage.optional.word}'"), "would take the whole container"),
        (main("args: ['${dunnage.each.word}']"), "`word` is not a list"),
        (main("args: ['${dunnage.when.word}']"), "`word` is not a boolean"),
        (main("args: ['${dunnage.optional.secret}']"), "never left out"),
        (main("args: ['${dunnage.text.secret}']"), "a bundle cannot ask for the required value `secret`"),
        (main("resources: '${dunnage.values.map}'"), "`resources` is a chart value already"),
        (main("resources: {requests: '${dunnage.values.map}'}"), "`resources` is a chart value already"),
        (main("image: 'a:${dunnage.values.word}'"), "an image is a chart value already"),
        (main("image: '${dunnage.image}'"), "the operator's image is the chart's value"),
        (main("when: flag"), "cannot be switched off by itself"),
        (rule("resourceNames: ['${dunnage.each.list}']"), "is in a rule"),
        (rule("when: word"), "rules[0].when: `word` is not a boolean"),
        ("workloads: {'0': {when: flag}}".into(), "the first workload is the operator"),
        ("workloads: {'0': {metricsPort: '${dunnage.values.word}'}}".into(), "is not a port"),
        ("workloads: {'0': {replicas: '${dunnage.values.word}'}}".into(), "expected a whole number"),
        ("values: {word.more: {default: 1}}".into(), "overlaps another value"),
        ("values: {podSpec.a: {default: 1}}".into(), "every chart has a value `podSpec`"),
        ("values: {operand: {format: image, required: true}}".into(), "needs an image as its default"),
        (object("apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: '${dunnage.values.map}'}"), "all of this"),
        (object("apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: ['${dunnage.values.map}']}"), "all of this"),
        (
            "crds: [{file: things.yaml}]\nwebhooks: [{name: c.a.test, when: flag, type: conversion, path: /, crds: [things.a.test]}]".into(),
            "a conversion webhook cannot be switched off",
        ),
    ] {
        write_spec(&workspace, &format!("{values}{changes}"));
        workspace.run("dunnage generate").refuses(words);
    }
}

/// A placeholder can stand where a mapping or a list was, which nothing that reads a pod may take for granted.
#[test]
fn no_field_that_becomes_a_value_causes_a_panic() {
    let pod = yaml(
        "{imagePullSecrets: [{name: a}], volumes: [{name: a, configMap: {name: c}}], containers: [{name: a, image: a,
          env: [{name: A}], ports: [{containerPort: 1}], resources: {requests: {cpu: 1}, limits: {cpu: 1}}, volumeMounts: [{name: a, mountPath: /a}]}]}",
    );
    let template = json!({"metadata": {"annotations": {"a": "b"}}, "spec": pod});
    let whole = json!({
        "targets": ["helm"],
        "watch": {"all": true},
        "workloads": [{"name": "a", "pod": pod}],
        "objects": [
            {"object": {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "a"}, "spec": {"selector": {}, "template": template}}},
            {"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {}}},
        ],
    });
    let parts = ["/workloads/0/pod", "/objects/0/object/spec", "/objects/1/object/data"];
    let holds_more = |pointer: &String| matches!(whole.pointer(pointer), Some(Value::Object(_) | Value::Array(_)));
    let workspace = Workspace::new();
    for pointer in parts.into_iter().flat_map(|part| pointers(&whole, part)).filter(holds_more) {
        let mut spec = whole.clone();
        let field = spec.pointer_mut(&pointer).unwrap();
        let default = std::mem::replace(field, json!("${dunnage.values.x}"));
        spec["values"] = json!({"x": {"default": default}});
        write_spec(&workspace, &spec.to_string());
        let output = workspace.run("dunnage check");
        assert!(!output.stderr.contains("panicked"), "{pointer}: {}", output.stderr);
    }
}
