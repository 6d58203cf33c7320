//! A bundle has no templates, so it is the chart at its defaults, or at `olm.values`.

use serde_json::{Value, json};

use crate::support::{Workspace, find, items, yaml};

const SPEC: &str = r#"
apiVersion: dunnage/v1
name: kiln
version: 1.2.0+b1
watch: {namespaces: list, all: true, olm: {namespaces: none, all: true}}
values:
  port: {type: integer, default: 8080}
  proxy: {type: [string, "null"]}
  features: {type: array, items: {type: string}, default: [a, b]}
  agent.enabled: {type: boolean, default: false}
  agent.host: {type: boolean, default: true}
  glazeImage: {type: string, format: image, default: "acme.test/glaze:${dunnage.version}"}
workloads:
  - name: manager
    metricsPort: ${dunnage.values.port}
    clusterRules:
      - {apiGroups: [""], resources: [pods], verbs: [get]}
      - {apiGroups: [""], resources: [nodes], verbs: [get], when: agent.enabled}
    pod:
      hostNetwork: ${dunnage.values.agent.host}
      containers:
        - name: manager
          image: acme.test/kiln:${dunnage.version}
          args:
            - --proxy=${dunnage.optional.proxy}
            - --feature=${dunnage.each.features}
            - --agent${dunnage.when.agent.enabled}
            - --images=${dunnage.image},${dunnage.values.glazeImage}
          ports: [{containerPort: "${dunnage.values.port}"}]
        - {name: side, image: "acme.test/side:1", when: agent.enabled}
  - {name: agent, when: agent.enabled, pod: {containers: [{name: agent, image: "${dunnage.image}"}]}}
  - {name: node, kind: DaemonSet, target: helm, pod: {containers: [{name: node, image: "acme.test/node:1"}]}}
webhooks:
  - name: a.kiln.test
    type: validating
    path: /
    workload: agent
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
olm: {skipRange: "<${dunnage.version}", annotations: {note: "v${dunnage.version}"}, values: VALUES}
"#;

fn write(workspace: &Workspace, values: &str) {
    workspace.write_exactly("dunnage.yaml", SPEC.replace("VALUES", values));
}

fn csv(workspace: &Workspace, values: &str) -> Value {
    write(workspace, values);
    workspace.ok("dunnage generate");
    workspace.ok("dunnage check").says("0 errors, 0 warnings");
    workspace.ok("dunnage check dist/bundle").says("0 errors, 0 warnings");
    yaml(&workspace.read("dist/bundle/manifests/kiln.clusterserviceversion.yaml"))
}

fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    items(list).iter().map(|item| &item[field]).collect()
}

/// What both packages must agree on.
fn essence(deployment: &Value) -> Value {
    let pod = &deployment["spec"]["template"]["spec"];
    let main = &pod["containers"][0];
    json!([pod["hostNetwork"], column(&pod["containers"], "image"), main["args"], main["ports"]])
}

#[test]
fn the_bundle_is_the_chart_at_its_defaults() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let csv = csv(&workspace, "{}");
    let (spec, install) = (&csv["spec"], &csv["spec"]["install"]["spec"]);
    let [own, glaze] = ["acme.test/kiln:1.2.0_b1", "acme.test/glaze:1.2.0_b1"];
    let arguments = json!(["--feature=a", "--feature=b", format!("--images={own},{glaze}")]);
    let expected = json!([true, [own], arguments, [{"containerPort": 8080}]]);
    assert_eq!(essence(&install["deployments"][0]), expected);
    assert_eq!(essence(find(&workspace.template("a dist/chart"), "Deployment", "manager")), expected);
    assert_eq!(column(&install["deployments"], "name"), ["kiln-manager"]);
    assert_eq!(column(&install["clusterPermissions"][0]["rules"], "resources"), [&json!(["pods"])]);
    assert_eq!(spec["webhookdefinitions"], Value::Null);
    assert_eq!(column(&spec["installModes"], "supported"), [false, false, false, true]);
    assert_eq!(column(&spec["relatedImages"], "image"), [own, glaze]);
    let annotations = &csv["metadata"]["annotations"];
    assert_eq!([&annotations["olm.skipRange"], &annotations["note"]], ["<1.2.0+b1", "v1.2.0+b1"]);
    assert!(!workspace.read("dist/catalog/catalog.yaml").contains("${dunnage"));
    assert!(workspace.read("dist/bundle/manifests/kiln-manager-metrics.service.yaml").contains("port: 8080"));
}

#[test]
fn the_bundles_own_values_change_it_and_not_the_chart() {
    let Some(workspace) = Workspace::with_helm() else { return };
    let csv = csv(&workspace, "{agent.enabled: true, proxy: squid, features: []}");
    let install = &csv["spec"]["install"]["spec"];
    let chart =
        |flags: &str| essence(find(&workspace.template(&format!("a dist/chart {flags}")), "Deployment", "manager"));
    let flags = "--set agent.enabled=true,proxy=squid --set-json features=[]";
    assert_eq!(essence(&install["deployments"][0]), chart(flags));
    assert_ne!(chart(""), chart(flags));
    assert_eq!(column(&install["deployments"], "name"), ["kiln-manager", "kiln-agent"]);
    assert_eq!(items(&install["clusterPermissions"][0]["rules"]).len(), 2);
    assert_eq!(column(&csv["spec"]["webhookdefinitions"], "deploymentName"), ["kiln-agent"]);

    for (values, words) in [
        ("{agent.enable: true}", "Did you mean `agent.enabled`?"),
        ("{agent.enabled: 1}", "does not fit"),
        ("{port: 1}", "the same in every kind of package"),
        ("{glazeImage: a}", "the same in every kind of package"),
    ] {
        write(&workspace, values);
        workspace.run("dunnage generate").refuses(words);
    }
}

#[test]
fn a_secret_given_to_the_bundle_is_not_published() {
    let workspace = Workspace::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '${dunnage.values.token}'}}";
    let values = "{token: {type: string, required: true}}";
    workspace.spec(
        "dunnage",
        &format!("{{values: {values}, objects: [{{object: {secret}}}], olm: {{values: {{token: hunter2}}}}}}"),
    );
    workspace.run("dunnage publish --to pages").refuses("the bundle's value `token`").never_says("hunter2");
}
