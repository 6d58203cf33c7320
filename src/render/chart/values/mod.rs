//! The values that a chart offers. Their names and meanings are a promise to its users.

mod lifecycle;
mod shapes;
mod workload;

use serde_json::{Value, json};

pub use self::{
    lifecycle::{HOOK_IMAGES, hook_tags},
    workload::{POD_SETTINGS, is_liftable},
};
use self::{
    lifecycle::{crd_policy, crds, hook_pods, uninstall},
    shapes::{image, named_items, switched, text_map},
    workload::whole_workload,
};
use super::{literal::Writer, setting::Setting, webhooks};
use crate::{
    model::{Mode, Model, placeholder, values::Declared},
    object::{
        json::{Json, object},
        pod::{Container, Pod},
    },
    spec::Target,
};

/// All that is under the key `dunnage` of an author's own chart.
pub fn of_kept_chart(model: &Model) -> Vec<Setting> {
    let about = "Has `helm uninstall` delete the release's custom resources and operands, and CRDs that nothing needs.";
    let about_hooks =
        "Without hooks, the CRDs of a crds/ folder are in Helm's manifest, and a rollback takes them back.";
    vec![
        Setting::group("crds", crd_policy(model)),
        switched("uninstall", about, false, uninstall()),
        switched("hooks", about_hooks, true, hook_pods(model)),
        named_items("imagePullSecrets", "For the hooks' pods.", &["name"]),
        Setting::like("nodeSelector", "Labels of the nodes that may run the hooks' pods.", json!({})),
        Setting::like("tolerations", "Taints that the hooks' pods tolerate.", json!([])),
        Setting::like("global", "The chart's own. Its imageRegistry replaces that of the hooks' images.", json!({})),
    ]
}

fn watch(model: &Model) -> Setting {
    let namespace = json!({"type": ["string", "integer"], "pattern": "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"});
    let watch = vec![
        Setting::new(
            "namespaces",
            "The namespaces to watch: the release's own, if empty.",
            json!([]),
            json!({"type": ["array", "null"], "items": namespace}),
        ),
        Setting::like("all", "Watches every namespace.", !model.modes.contains(&Mode::OwnNamespace)),
        Setting::new(
            "abandon",
            "Namespaces, or *, that an upgrade may stop watching although resources there have finalizers.",
            json!([]),
            json!({"type": ["array", "null"], "items": {"type": ["string", "integer"]}}),
        ),
    ];
    Setting::group("watch", watch)
}

fn webhooks(model: &Model) -> Vec<Setting> {
    let mut settings = Vec::new();
    if !model.webhooks.is_empty() {
        let about = "selfSigned, or certManager, which Argo CD needs.";
        settings.push(Setting::choice("certificates", about, &["selfSigned", "certManager"]));
        settings.push(Setting::like("issuerRef", "A cert-manager issuer, in place of a self-signed one.", json!({})));
    }
    let names = webhooks::admission_names(model);
    if !names.is_empty() {
        let policy = json!({"enum": ["", "Fail", "Ignore", null]});
        let timeout = json!({"type": ["integer", "null"], "minimum": 1, "maximum": 30});
        let both = json!({"failurePolicy": policy, "timeoutSeconds": timeout});
        let one = json!({"type": "object", "additionalProperties": false, "properties": both});
        let by_name = object(names.into_iter().map(|name| (name, one.clone())));
        let overrides = json!({"type": ["object", "null"], "additionalProperties": false, "properties": by_name});
        settings.extend([
            Setting::new(
                "failurePolicy",
                "Fail or Ignore, in place of each admission webhook's own.",
                json!(""),
                policy,
            ),
            Setting::new("timeoutSeconds", "1 to 30, likewise.", Value::Null, timeout),
            Setting::new("overrides", "By webhook name: failurePolicy and timeoutSeconds.", json!({}), overrides),
        ]);
    }
    settings
}

fn extra_objects() -> Setting {
    let name = json!({"type": "string", "minLength": 1});
    let metadata = json!({"type": "object", "required": ["name"], "properties": {"name": name}});
    let properties = json!({"apiVersion": name, "kind": name, "metadata": metadata});
    let one = json!({"type": "object", "required": ["apiVersion", "kind", "metadata"], "properties": properties});
    let about = "Further objects, which go with the release. They are data, not templates.";
    Setting::new("extraObjects", about, json!([]), json!({"type": ["array", "null"], "items": one}))
}

fn common() -> [Setting; 8] {
    let stem = json!({"type": "string", "pattern": "^([a-z]([-a-z0-9]*[a-z0-9])?)?$"});
    let secret = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    [
        Setting::group(
            "rbac",
            vec![Setting::like("create", "Whether to create the workloads' roles and bindings.", true)],
        ),
        Setting::new(
            "imagePullSecrets",
            "For every pod.",
            json!([]),
            json!({"type": ["array", "null"], "items": secret}),
        ),
        Setting::new("nameOverride", "Replaces the chart's name in object names.", json!(""), stem.clone()),
        Setting::new("fullnameOverride", "The stem of object names.", json!(""), stem),
        extra_objects(),
        text_map("commonLabels", "Labels of every object."),
        text_map("commonAnnotations", "Annotations of every object."),
        Setting::new(
            "global",
            "imageRegistry replaces the registry of every image.",
            json!({"imageRegistry": ""}),
            json!({"type": "object"}),
        ),
    ]
}

/// The settings that every chart of this shape has.
pub fn standard(writer: Writer, crds_only: bool) -> Vec<Setting> {
    let model = writer.model;
    let mut settings = vec![watch(model)];
    settings.extend(model.workloads.first().into_iter().flat_map(|first| whole_workload(writer, first)));
    let others = model.workloads.iter().skip(1).filter(|other| other.is_for(Target::Helm));
    let others: Vec<_> = others.map(|other| Setting::group(&other.spec.name, whole_workload(writer, other))).collect();
    if !others.is_empty() {
        settings.push(Setting::repeat("workloads", "The other workloads, each as the operator above.", others));
    }
    settings.push(crds(model, crds_only));
    let about_hooks = "Without hooks, a rollback takes CRDs back, and an uninstall leaves resources.";
    settings.extend([Setting::group("uninstall", uninstall()), switched("hooks", about_hooks, true, hook_pods(model))]);
    let webhooks = webhooks(model);
    if !webhooks.is_empty() {
        settings.push(Setting::group("webhooks", webhooks));
    }
    settings.extend(common());
    settings
}

fn authors_setting(model: &Model, value: &Declared) -> Setting {
    let (name, about, schema) = (value.key(), value.schema["description"].text(), value.schema.clone());
    if value.is_group {
        let children = value.children.iter().map(|child| authors_setting(model, child));
        Setting::group_with(name, about, children.collect(), schema)
    } else if value.is_image {
        let containers = model.chart_workloads().flat_map(|workload| Pod(&workload.spec.pod).all_containers());
        let is_pulled = containers.filter_map(Container::image).any(|image| image == placeholder::value(&value.name));
        let mut parts = image(model, value.default.text(), None);
        parts.retain(|part| is_pulled || part.name != "pullPolicy");
        Setting::group_with(name, about, parts, Value::Null)
    } else if value.required {
        Setting::required(name, about, schema)
    } else {
        Setting::new(name, about, value.default.clone(), schema)
    }
}

pub fn authors(model: &Model) -> impl Iterator<Item = Setting> {
    model.values.0.iter().map(|value| authors_setting(model, value))
}
