//! The operator's dunnage spec. `cargo xtask codegen` writes `bundles/widget-operator` from it.

use dunnage::{Crd, Listing, Operand, Rule, Spec, Watch, Workload};
use kube::{CustomResourceExt, Resource};
use serde_json::json;

use crate::{FINALIZER, LEASE, MADE_BY, Settings, WIDGET_IMAGE, Widget, WidgetSpec};

pub fn spec() -> Spec {
    let group = Widget::group(&());
    let field = |path: &str| json!({"fieldRef": {"fieldPath": path}});
    let pod = json!({
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "manager",
            "image": concat!("registry.example/widget-operator:", env!("CARGO_PKG_VERSION")),
            "command": ["/usr/local/bin/widget-operator"],
            "env": [
                {"name": "POD_NAME", "valueFrom": field("metadata.name")},
                {"name": "WIDGET_GROUP", "value": group},
                {"name": "WIDGET_FAULT", "value": "${dunnage.values.fault}"},
            ],
            "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "500m"}},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    });
    let manager = Workload::deployment("manager", pod)
        .rule(Rule::new(&group, &["widgets"], &["get", "list", "watch", "patch"]))
        .rule(Rule::new(&group, &["widgets/status"], &["patch"]))
        .rule(Rule::new("apps", &["deployments"], &["create", "patch"]))
        .rule(Rule::new("", &["configmaps"], &["create", "patch", "delete"]))
        .own_rule(Rule::new("", &["secrets"], &["create"]))
        .leader_lease(LEASE);
    let sample = Widget::new("sample", WidgetSpec { replicas: 1, message: "hello".into() });
    Spec::new("widget-operator", env!("CARGO_PKG_VERSION"))
        .description(env!("CARGO_PKG_DESCRIPTION"))
        .watch(Watch::list().or_all())
        .crd(Crd::new(Widget::crd()).sample(sample).finalizer(FINALIZER).ready_condition("Ready"))
        .operand(Operand::new("apps/v1", "Deployment").label(MADE_BY.0, MADE_BY.1))
        .operand(Operand::new("v1", "ConfigMap").label(MADE_BY.0, MADE_BY.1))
        .workload(manager)
        .values(schemars::schema_for!(Settings))
        .listing(Listing::default().category("Developer Tools").license("Apache-2.0").min_kube_version("1.27.0"))
        .olm(dunnage::Olm::default().related_image("widget", WIDGET_IMAGE))
}
