//! The operator's dunnage spec. `cargo xtask codegen` writes `bundles/widget-operator` from it.

use dunnage::{Crd, Listing, Rule, Spec, Target, Verb, Watch, Workload, kind, value};
use k8s_openapi::{
    api::{
        apps::v1::Deployment,
        core::v1::{
            Capabilities, ConfigMap, Container, ContainerPort, EnvVar, EnvVarSource, Node, ObjectFieldSelector,
            PodSecurityContext, PodSpec, ResourceRequirements, SeccompProfile, Secret, SecurityContext,
        },
    },
    apimachinery::pkg::api::resource::Quantity,
};
use kube::{CustomResourceExt, Resource};

use crate::{FINALIZER, LEASE, MADE_BY, Settings, Widget, WidgetSpec};

const IMAGE: &str = concat!("registry.example/widget-operator:", env!("CARGO_PKG_VERSION"));
const PROGRAM: &str = "/usr/local/bin/widget-operator";

pub fn spec() -> Spec {
    let manager = Workload::deployment("manager", value!(Settings.metrics_port).fill(manager_pod))
        .reconciles(kind!(Widget))
        .owns(kind!(Deployment).label(MADE_BY.0, MADE_BY.1))
        .owns(kind!(ConfigMap).label(MADE_BY.0, MADE_BY.1))
        // `owns` would declare the Secret, and `Fault::Leftovers` shows what becomes of one that is not declared.
        .own_rule(Rule::on(kind!(Secret), [Verb::Create]))
        .elects_leader(LEASE)
        .metrics_port_from(value!(Settings.metrics_port))
        .metrics_over_https();
    let agent = Workload::daemon_set("agent", agent_pod())
        .when(value!(Settings.agent.enabled))
        // A bundle cannot hold a DaemonSet.
        .only(Target::Helm)
        .watches(false)
        .rule(Rule::on(kind!(Node), [Verb::Get]));
    let sample = Widget::new("sample", WidgetSpec { replicas: 1, message: "hello".into() });
    Spec::new("widget-operator", env!("CARGO_PKG_VERSION"))
        .description(env!("CARGO_PKG_DESCRIPTION"))
        .watch(Watch::list().or_all())
        .crd(Crd::new(Widget::crd()).sample(sample).finalizer(FINALIZER).ready_condition("Ready"))
        .workload(manager)
        .workload(agent)
        .values(schemars::schema_for!(Settings))
        .image_value(value!(Settings.widget_image))
        .listing(Listing::default().category("Developer Tools").license("Apache-2.0").min_kube_version("1.27.0"))
}

fn manager_pod(metrics_port: u16) -> PodSpec {
    let metrics =
        ContainerPort { name: Some("metrics".into()), container_port: metrics_port.into(), ..Default::default() };
    restricted(Container {
        name: "manager".into(),
        image: Some(IMAGE.into()),
        command: Some(vec![PROGRAM.into()]),
        env: Some(vec![
            pod_field("POD_NAME", "metadata.name"),
            variable("WIDGET_GROUP", Widget::group(&())),
            variable("WIDGET_FAULT", value!(Settings.fault)),
            variable("WIDGET_IMAGE", value!(Settings.widget_image)),
            variable("METRICS_PORT", metrics_port),
        ]),
        ports: Some(vec![metrics]),
        ..Default::default()
    })
}

fn agent_pod() -> PodSpec {
    restricted(Container {
        name: "agent".into(),
        // The operator's image, as whoever installs set it.
        image: Some("${dunnage.image}".into()),
        command: Some(vec![PROGRAM.into(), "agent".into()]),
        env: Some(vec![pod_field("NODE_NAME", "spec.nodeName")]),
        ..Default::default()
    })
}

/// A small pod that the Pod Security level `restricted` admits.
fn restricted(container: Container) -> PodSpec {
    let amount = |name: &str, amount: &str| (name.to_owned(), Quantity(amount.into()));
    let resources = ResourceRequirements {
        requests: Some([amount("cpu", "50m"), amount("memory", "64Mi")].into()),
        limits: Some([amount("cpu", "500m")].into()),
        ..Default::default()
    };
    let privileges = SecurityContext {
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), ..Default::default() }),
        ..Default::default()
    };
    PodSpec {
        containers: vec![Container { resources: Some(resources), security_context: Some(privileges), ..container }],
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: Some(65532),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), ..Default::default() }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn variable(name: &str, value: impl ToString) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.to_string()), ..Default::default() }
}

fn pod_field(name: &str, path: &str) -> EnvVar {
    let field = ObjectFieldSelector { field_path: path.into(), ..Default::default() };
    let source = EnvVarSource { field_ref: Some(field), ..Default::default() };
    EnvVar { name: name.into(), value_from: Some(source), ..Default::default() }
}
