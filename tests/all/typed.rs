//! A spec in Rust: what follows from its types, and where its mistakes are said to be.

use dunnage::{
    Account, Crd, Finding, Hook, HookEvent, InvalidSpec, Kind, Listing, Object, Olm, Operation, Rule, Severity, Spec,
    Target, Verb, Watch, Webhook, Workload, kind, value,
};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhook,
    apps::v1::{Deployment, DeploymentSpec},
    core::v1::{ConfigMap, Container, ContainerPort, Endpoints, Node, Pod, PodSpec, Secret},
    rbac::v1::ClusterRole,
};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Workspace, items, yaml};

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "a.test", version = "v1", kind = "Mouse", plural = "mice", namespaced)]
struct MouseSpec {}

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "b.test", version = "v2", kind = "Tenant")]
struct TenantSpec {}

#[derive(Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    http_port: u16,
    host_network: bool,
    proxy: Option<String>,
    features: Vec<String>,
    /// A nested struct.
    node_agent: Agent,
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    enabled: bool,
    image: String,
}

impl Default for Settings {
    fn default() -> Self {
        let node_agent = Agent { enabled: false, image: "example.com/agent:1".into() };
        Self { http_port: 8080, host_network: false, proxy: None, features: Vec::new(), node_agent }
    }
}

fn container(name: &str) -> Container {
    Container { name: name.into(), image: Some("example.com/a:${dunnage.version}".into()), ..Container::default() }
}

fn pod_of(container: Container) -> PodSpec {
    PodSpec { containers: vec![container], ..PodSpec::default() }
}

fn manager() -> Workload {
    Workload::deployment("manager", pod_of(container("manager")))
}

fn package() -> Spec {
    Spec::new("a", "1.0.0").watch(Watch::list().or_all())
}

fn with_values() -> Spec {
    package().values(schemars::schema_for!(Settings))
}

/// As a YAML spec would say it, once it is known to generate.
fn document(spec: &Spec) -> Value {
    spec.render().unwrap();
    yaml(&spec.to_yaml().unwrap())
}

/// A line for each rule: groups, resources, names and verbs.
fn rules(list: &Value) -> Vec<String> {
    let line = |rule: &Value| {
        let parts = ["apiGroups", "resources", "resourceNames", "verbs"].iter().filter_map(|field| rule.get(field));
        parts.map(|part| part.to_string().replace(['"', '[', ']'], "")).collect::<Vec<_>>().join(" ")
    };
    items(list).iter().map(line).collect()
}

fn errors(spec: &Spec) -> Vec<Finding> {
    let mut findings = spec.render().unwrap_err().downcast_ref::<InvalidSpec>().unwrap().findings();
    findings.retain(|finding| finding.severity == Severity::Error);
    findings
}

/// The text of the line that a finding names.
fn source_of(finding: &Finding) -> &'static str {
    assert_eq!(finding.file.as_deref(), Some(file!()), "{finding}");
    include_str!("typed.rs").lines().nth(finding.line.unwrap() - 1).unwrap().trim()
}

#[test]
fn rules_and_operands_follow_from_what_the_controller_does() {
    let manager = manager()
        .reconciles(kind!(Mouse))
        .owns(kind!(Deployment).label("made-by", "a"))
        .owns(kind!(ConfigMap))
        .owns(kind!(Secret).name("key"))
        .reads(kind!(Endpoints))
        .reads(kind!(Node))
        .rule(Rule::on(kind!(Pod), [Verb::Get]).subresource("log"))
        .emits_events()
        .elects_leader("a");
    let spec = document(&package().crd(Crd::new(Mouse::crd())).workload(manager));
    let workload = &spec["workloads"][0];
    let expected = [
        "a.test mice get,list,watch,update,patch",
        "a.test mice/status,mice/finalizers get,update,patch",
        "apps deployments get,list,watch,create,update,patch,delete",
        " configmaps get,list,watch,create,update,patch,delete",
        " endpoints get,list,watch",
        " pods/log get",
        ",events.k8s.io events create,patch",
    ];
    assert_eq!(rules(&workload["rules"]), expected);
    assert_eq!(rules(&workload["ownRules"]), [" secrets create", " secrets key get,list,watch,update,patch,delete"]);
    assert_eq!(rules(&workload["clusterRules"]), [" nodes get,list,watch"]);
    assert_eq!(workload["leaderLease"], "a");
    // ConfigMaps have no label and no name, so nothing but an owner reference may lead an uninstall to one.
    let operands = json!([
        {"apiVersion": "apps/v1", "kind": "Deployment", "labels": {"made-by": "a"}},
        {"apiVersion": "v1", "kind": "Secret", "name": "key"},
    ]);
    assert_eq!(spec["operands"], operands);
}

#[test]
fn the_type_gives_the_scope_and_plural_of_a_kind_that_dunnage_does_not_know() {
    let manager = manager()
        .emits_events()
        .reconciles(kind!(Tenant))
        .owns(kind!(Tenant).name("default"))
        .owns(kind!(Mouse).label("made-by", "a"))
        .reads(Kind::new("c.test/v1", "Goose").resource("geese").cluster_scoped());
    let account = Account::new("worker").rule(Rule::on(kind!(Tenant), [Verb::Get]));
    let spec = document(&package().workload(manager).account(account));
    let expected = [
        "b.test tenants get,list,watch,update,patch",
        "b.test tenants/status,tenants/finalizers get,update,patch",
        "b.test tenants create",
        "b.test tenants default get,list,watch,update,patch,delete",
        "c.test geese get,list,watch",
        ",events.k8s.io events create,patch",
    ];
    assert_eq!(rules(&spec["workloads"][0]["clusterRules"]), expected);
    assert_eq!(rules(&spec["accounts"][0]["clusterRules"]), ["b.test tenants get"]);
    assert_eq!(
        (&spec["operands"][0]["clusterScoped"], &spec["operands"][1]["resource"]),
        (&json!(true), &json!("mice"))
    );
}

#[test]
fn webhooks_and_hooks_take_kinds_and_enums() {
    let options = ValidatingWebhook { failure_policy: Some("Ignore".into()), ..ValidatingWebhook::default() };
    let guard = Webhook::validating("guard.a.test", "/guard").sees(kind!(Deployment), [Operation::Delete]);
    let spec = Spec::new("a", "1.0.0")
        .watch(Watch::list().under_olm(Watch::all()))
        .crd(Crd::new(Mouse::crd()))
        .workload(manager().validates(kind!(Mouse), "/validate").mutates(kind!(Pod), "/mutate"))
        .webhook(guard.options(options))
        .webhook(Webhook::conversion("convert.a.test", "/convert").converts(kind!(Mouse)))
        .hook(Hook::at("migrate", [HookEvent::PreUpgrade], pod_of(container("a"))).only(Target::Helm))
        .olm(Olm::default().requires(kind!(Tenant)));
    let spec = document(&spec);
    let [validate, mutate, guard, convert] = items(&spec["webhooks"]) else { panic!("{spec}") };
    assert_eq!([&validate["name"], &mutate["name"]], ["validate.mice.a.test", "mutate.pods.core"]);
    let rule = json!({"apiGroups": ["a.test"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["mice"]});
    assert_eq!(validate["rules"], json!([rule]));
    assert_eq!(guard["rules"][0]["operations"], json!(["DELETE"]));
    assert_eq!(guard["options"], json!({"failurePolicy": "Ignore"}));
    assert_eq!(convert["crds"], json!(["mice.a.test"]));
    assert_eq!(spec["hooks"][0]["events"], json!(["pre-upgrade"]));
    assert_eq!(spec["olm"]["requiredCrds"], json!([{"name": "tenants.b.test", "version": "v2", "kind": "Tenant"}]));
}

#[test]
fn each_mistake_names_the_line_that_made_it() {
    let manager = Workload::deployment("manager", PodSpec::default())
        .pod_label("a b", "c")
        .owns(kind!(Secret).name("Not A Name"))
        .own_rule(Rule::on(kind!(Tenant), [Verb::Get]))
        .rule(Rule::on(kind!(Pod), []))
        .validates(kind!(Pod), "no-slash")
        .elects_leader("Leader");
    let spec = Spec::new("a", "1.0")
        .crd(Crd::new(Tenant::crd()))
        .crd(Crd::new(Mouse::crd()).version(Tenant::crd()))
        .listing(Listing::default().icon("icon.txt"))
        .workload(manager);
    let found = errors(&spec);
    let expected = [
        ("workloads[0].pod.containers", "let manager = Workload::deployment("),
        ("workloads[0].podLabels.a b", ".pod_label("),
        ("operands[0].name", ".owns("),
        ("workloads[0].ownRules[2]", ".own_rule("),
        ("workloads[0].rules[0].verbs", ".rule("),
        ("webhooks[0].path", ".validates("),
        ("workloads[0].leaderLease", ".elects_leader("),
        ("version", "let spec = Spec::new("),
        ("crds[0].definition.spec.scope", ".crd(Crd::new(Tenant"),
        ("crds[1].definition.spec.versions[1]", ".crd(Crd::new(Mouse"),
        ("listing.icon", ".listing("),
    ];
    for (path, line) in expected {
        let finding = found.iter().find(|finding| finding.path == path).unwrap_or_else(|| panic!("{path}: {found:#?}"));
        assert!(source_of(finding).starts_with(line), "{finding}");
        assert!(spec.render().unwrap_err().to_string().contains(&finding.to_string()), "{finding}");
    }
}

#[test]
fn a_loaded_spec_that_is_changed_in_rust_names_each_source() {
    let workspace = Workspace::new();
    workspace.write("spec.yaml", package().workload(manager()).to_yaml().unwrap());
    let spec = Spec::load(workspace.path("spec.yaml")).unwrap().version("two");
    let found = spec.check().unwrap();
    assert!(source_of(&found[0]).ends_with(".version(\"two\");"), "{found:#?}");
    let advice = found.iter().find(|finding| finding.rule == Some("no-resources")).unwrap();
    assert!(advice.file.as_ref().unwrap().ends_with("spec.yaml"), "{advice}");
}

#[test]
fn check_gives_errors_warnings_and_rules_as_data() {
    let manager = manager()
        .reconciles(kind!(Mouse))
        .owns(kind!(ClusterRole))
        .elects_leader("Leader")
        .spec(DeploymentSpec { min_ready_seconds: Some(1), ..DeploymentSpec::default() });
    let spec = package().crd(Crd::new(Mouse::crd())).workload(manager);
    let found = spec.check().unwrap();
    let kinds: Vec<_> = found.iter().map(|finding| (finding.severity, finding.rule)).collect();
    assert_eq!(kinds, [(Severity::Error, None), (Severity::Warning, None), (Severity::Note, Some("no-resources"))]);
    assert_eq!(found[0].cause, "`Leader` is not an object's name");
    assert_eq!(
        (source_of(&found[1]), &*found[1].remedy),
        (".owns(kind!(ClusterRole))", "Give it a `label` or a `name`.")
    );
    assert_eq!(spec.clone().allow("no-resources", "not measured").check().unwrap().len(), 2);
    assert_eq!(spec.allow("no-resource", "a slip").check().unwrap()[1].remedy, "Did you mean `no-resources`?");
}

#[test]
fn a_value_that_is_computed_with_is_refused() {
    let with_port = |container_port| {
        pod_of(Container {
            ports: Some(vec![ContainerPort { container_port, ..Default::default() }]),
            ..container("a")
        })
    };
    let port = value!(Settings.http_port);
    let branch = value!(Settings.host_network).fill(|host| pod_of(container(if host { "a" } else { "b" })));
    for (pod, cause) in [
        (port.fill(|port| with_port(i32::from(port) + 1)), "containers[0].ports[0].containerPort is computed"),
        (port.fill(|port| with_port(port.max(1024).into())), "containers[0].ports[0].containerPort is computed"),
        (port.fill(|_| with_port(80)), "puts the value `httpPort` nowhere"),
        (branch, "containers[0].name is computed from the value `hostNetwork`"),
    ] {
        let spec = with_values().workload(Workload::deployment("manager", pod));
        let [finding] = &errors(&spec)[..] else { panic!("{:#?}", errors(&spec)) };
        assert!(finding.cause.contains(cause) && source_of(finding).contains("Workload::deployment"), "{finding}");
        assert!(spec.to_yaml().is_err());
    }
}

#[test]
fn typed_values_reach_the_rendered_chart() {
    let (port, host) = (value!(Settings.http_port), value!(Settings.host_network));
    let pod = port.fill(|port| {
        host.fill(|host| {
            let args = vec![
                format!("--listen=127.0.0.1:{port}"),
                port.to_string(),
                format!("--proxy={}", value!(Settings.proxy).optional()),
                format!("--feature={}", value!(Settings.features).each()),
                format!("--agents{}", value!(Settings.node_agent.enabled).when()),
            ];
            let ports = vec![ContainerPort { container_port: port.into(), ..ContainerPort::default() }];
            let manager = Container { args: Some(args), ports: Some(ports), ..container("manager") };
            PodSpec { host_network: Some(host), containers: vec![manager, container("relay")], ..PodSpec::default() }
        })
    });
    let enabled = || value!(Settings.node_agent.enabled);
    let manager = Workload::deployment("manager", pod)
        .container_when("relay", enabled())
        .rule(Rule::on(kind!(Node), [Verb::List]).when(enabled()))
        .metrics_port_from(port)
        .metrics_over_https();
    let agent = Container { image: Some(value!(Settings.node_agent.image).to_string()), ..container("agent") };
    let marker = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "agents"}});
    let spec = with_values()
        .image_value(value!(Settings.node_agent.image))
        .workload(manager)
        .workload(Workload::daemon_set("agent", pod_of(agent)).when(enabled()).only(Target::Helm))
        .object(Object::new(marker).when("nodeAgent.enabled"))
        .olm(Olm::default().value(value!(Settings.host_network), true).value("proxy", "squid"));
    let files = spec.render().unwrap();
    let csv = String::from_utf8_lossy(files.get("bundle/manifests/a.clusterserviceversion.yaml").unwrap());
    assert!(csv.contains("hostNetwork: true") && csv.contains("--proxy=squid"), "{csv}");
    let Some(workspace) = Workspace::with_helm() else { return };
    files.write(workspace.path("out")).unwrap();
    let pod = |objects: &[Value], kind: &str| {
        objects.iter().find(|object| object["kind"] == kind).map(|found| found["spec"]["template"]["spec"].clone())
    };

    let objects = workspace.template("a out/chart");
    let manager = pod(&objects, "Deployment").unwrap();
    assert_eq!((items(&manager["containers"]).len(), pod(&objects, "DaemonSet")), (1, None));
    assert_eq!(manager["containers"][0]["args"], json!(["--listen=127.0.0.1:8080", "8080"]));

    let set =
        "httpPort=9000,hostNetwork=true,proxy=p,features={x,y},nodeAgent.enabled=true,global.imageRegistry=m.test";
    let objects = workspace.template(&format!("a out/chart --set {set}"));
    let manager = pod(&objects, "Deployment").unwrap();
    let [main, _] = items(&manager["containers"]) else { panic!("{manager}") };
    let args = json!(["--listen=127.0.0.1:9000", "9000", "--proxy=p", "--feature=x", "--feature=y", "--agents"]);
    assert_eq!(main["args"], args);
    assert_eq!((&manager["hostNetwork"], &main["ports"][0]["containerPort"]), (&json!(true), &json!(9000)));
    assert_eq!(pod(&objects, "DaemonSet").unwrap()["containers"][0]["image"], "m.test/agent:1");
}

#[test]
fn a_field_without_a_default_is_required_at_any_depth() {
    #[derive(Serialize, JsonSchema)]
    struct Needs {
        token: String,
        note: Option<String>,
        #[serde(default)]
        retries: u8,
        agent: Agent,
    }
    // As schemars 0.8 writes a nested struct that has a doc comment.
    let older = json!({
        "type": "object",
        "required": ["agent", "token"],
        "properties": {"token": {"type": "string"}, "agent": {"description": "a", "allOf": [{"$ref": "#/definitions/A"}]}},
        "definitions": {"A": schemars::schema_for!(Agent)},
    });
    let Some(workspace) = Workspace::with_helm() else { return };
    for schema in [json!(schemars::schema_for!(Needs)), older] {
        let manager = manager()
            .pod_annotation("token", value!(Needs.token).to_string())
            .pod_annotation("agent", value!(Needs.agent.image).to_string());
        let spec = package().only(Target::Helm).values(schema).workload(manager);
        spec.render().unwrap().write(workspace.path("out")).unwrap();
        workspace.run("helm template a out/chart --set agent.enabled=true,agent.image=a").refuses("token");
        workspace.run("helm template a out/chart --set token=a,agent.enabled=true").refuses("image");
        workspace.template("a out/chart --set token=a,agent.enabled=true,agent.image=a");
    }
}

#[test]
fn a_named_object_is_not_deleted_for_a_workload_that_never_ran() {
    let agent = Workload::deployment("agent", pod_of(container("agent")))
        .owns(kind!(ClusterRole).name("agent-view"))
        .owns(kind!(Secret).label("made-by", "agent"))
        .when(value!(Settings.node_agent.enabled));
    let spec = with_values().workload(manager()).workload(agent);
    let Some(workspace) = Workspace::with_helm() else { return };
    spec.render().unwrap().write(workspace.path("out")).unwrap();
    let chart = |flags: &str| workspace.ok(&format!("helm template a out/chart {flags}"));
    // A label shows who made an object, so those go even after the agent was switched off.
    chart("").never_says("agent-view").says("made-by=agent");
    chart("--set nodeAgent.enabled=true --show-only templates/marker.yaml").says("agent-view");
    assert!(!workspace.read("out/bundle/manifests/a.clusterserviceversion.yaml").contains("agent-view"));

    let slip = spec.operand(kind!(Secret).name("key").workload("agnet"));
    assert_eq!(errors(&slip)[0].remedy, "Did you mean `agent`?");
}

#[test]
fn a_sample_can_be_the_path_of_a_file() {
    let workspace = Workspace::new();
    let sample =
        serde_json::json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "from-file"}});
    workspace.write_exactly("sample.json", sample.to_string());
    let crd = Crd::file(crate::support::project("templates/init/crd.yaml")).sample("sample.json");
    let files = package().relative_to(workspace.path("")).crd(crd).workload(manager()).render().unwrap();
    assert!(files.iter().any(|(_, content)| String::from_utf8_lossy(content).contains("from-file")));
}
