//! A spec in Rust: what follows from its types, and where its mistakes are said to be.

use dunnage::{
    Account, Crd, Finding, Hook, HookEvent, InvalidSpec, Kind, Listing, Olm, Operation, Rule, Severity, Spec, Target,
    Verb, Watch, Webhook, Workload, kind, value,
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
    Container { name: name.into(), image: Some("example.com/a:1.0.0".into()), ..Container::default() }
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
        .watch(Watch::all())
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
