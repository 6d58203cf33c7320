//! The values that a chart offers. Their names and meanings are a promise to its users.

use serde_json::{Value, json};

use super::{accounts, literal::Writer, ports, setting::Setting, webhooks};
use crate::{
    model::{Mode, Model, Workload, placeholder, values::Declared},
    object::{
        image::Image,
        json::{Json, Labels, object},
        pod::{Container, Pod, Variable},
    },
    spec::{Target, WorkloadKind},
};

pub const SHELL_IMAGE: &str = "docker.io/library/busybox:1.37.0-musl";
pub const KUBECTL_IMAGE: &str = "registry.k8s.io/kubectl:v1.34.3";
pub const HOOK_IMAGES: [&str; 2] = [SHELL_IMAGE, KUBECTL_IMAGE];

/// The pod's fields that become values: value, field, meaning.
pub const POD_SETTINGS: [(&str, &str, &str); 6] = [
    ("nodeSelector", "nodeSelector", "Labels of the nodes that may run the pods."),
    ("tolerations", "tolerations", "Taints that the pods tolerate."),
    ("affinity", "affinity", "The pods' affinity."),
    ("topologySpreadConstraints", "topologySpreadConstraints", "How the pods spread."),
    ("priorityClassName", "priorityClassName", "The pods' priority class."),
    ("podSecurityContext", "securityContext", "The pods' security context."),
];

/// Values are not templates, so a field with a placeholder stays in the template.
pub fn is_liftable(field: &Value) -> bool {
    !placeholder::occurs_within(field)
}

fn or(value: &Value, blank: Value) -> Value {
    if value.is_null() { blank } else { value.clone() }
}

fn text_map(name: &str, about: &str) -> Setting {
    let schema =
        json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "boolean", "null"]}});
    Setting::new(name, about, json!(Labels::new()), schema)
}

/// A tag that follows the version is the template's, so that `helm upgrade --reuse-values` does not keep the old one.
fn image(model: &Model, reference: &str, pull_policy: Option<&str>) -> Vec<Setting> {
    let Image { registry, repository, tag, digest } = Image::parse(reference);
    let (about_tag, tag) = match model.versioned_tag(reference) {
        Some(tag) => (format!("If empty, this version's: {tag}."), None),
        None => (String::new(), tag),
    };
    vec![
        Setting::like("registry", "", registry.unwrap_or_default()),
        Setting::like("repository", "", repository),
        // `--set tag=2` gives a number. 1.10 would lose its zero, so only whole ones pass.
        Setting::new("tag", &about_tag, json!(tag.unwrap_or_default()), json!({"type": ["string", "integer", "null"]})),
        Setting::like("digest", "Pins the image, whatever the tag names.", digest.unwrap_or_default()),
        Setting::new(
            "pullPolicy",
            "",
            json!(pull_policy.unwrap_or_default()),
            json!({"enum": ["", "Always", "IfNotPresent", "Never"]}),
        ),
    ]
}

fn resources(default: &Value) -> Setting {
    let amounts = json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "null"]}});
    let properties = json!({"requests": amounts, "limits": amounts, "claims": {"type": ["array", "null"]}});
    let schema = json!({"type": ["object", "null"], "additionalProperties": false, "properties": properties});
    let about = "A request without a limit gets an equal limit. null or none removes a limit;\na LimitRange then adds its own, and rejects the pod if that is below the request.";
    Setting::new("resources", about, default.clone(), schema)
}

fn named_items(name: &str, about: &str, required: &[&str]) -> Setting {
    let schema = json!({"type": ["array", "null"], "items": {"type": "object", "required": required}});
    Setting::new(name, about, json!([]), schema)
}

fn container(model: &Model, container: Container) -> Vec<Setting> {
    let taken: Vec<_> = container.env().into_iter().map(Variable::name).collect();
    let mut name = json!({"type": "string"});
    if !taken.is_empty() {
        // Server-side apply refuses two variables of one name.
        name["not"] = json!({"enum": taken});
    }
    let properties = json!({"name": name, "value": {"type": ["string", "number", "boolean", "null"]}, "valueFrom": {"type": ["object", "null"]}});
    let variable =
        json!({"type": "object", "required": ["name"], "additionalProperties": false, "properties": properties});
    let own_image = container.image().filter(|reference| !placeholder::occurs_in(reference));
    let mut settings =
        Vec::from_iter(own_image.map(|it| Setting::group("image", image(model, it, container.pull_policy()))));
    settings.extend([
        resources(container.resources().0),
        Setting::new(
            "extraEnv",
            "Further environment variables.",
            json!([]),
            json!({"type": ["array", "null"], "items": variable}),
        ),
        Setting::like("extraArgs", "Further arguments.", json!([])),
        named_items("extraVolumeMounts", "Further mounts, of extraVolumes.", &["name", "mountPath"]),
    ]);
    if is_liftable(container.security_context()) {
        settings.push(Setting::like(
            "securityContext",
            "The container's security context.",
            or(container.security_context(), json!({})),
        ));
    }
    settings
}

fn pod_additions() -> [Setting; 3] {
    let containers = json!({"type": ["array", "null"], "items": {"type": "object", "required": ["name"]}});
    let pod =
        json!({"type": ["object", "null"], "properties": {"containers": containers, "initContainers": containers}});
    let strategy = json!({"type": {"enum": ["RollingUpdate", "Recreate", "OnDelete", null]}, "rollingUpdate": {"type": ["object", "null"]}});
    let strategy = json!({"type": ["object", "null"], "additionalProperties": false, "properties": strategy});
    [
        named_items("extraVolumes", "Further volumes.", &["name"]),
        Setting::new("podSpec", "Any fields of the pods, merged last; containers by name.", json!({}), pod),
        Setting::new("updateStrategy", "How pods are replaced, in place of the chart's own way.", json!({}), strategy),
    ]
}

fn workload(model: &Model, workload: &Workload) -> Vec<Setting> {
    let pod = workload.pod_watching(json!({}));
    let main = Container(&pod["containers"][workload.main]);
    let replicated = workload.spec.kind != WorkloadKind::DaemonSet;
    let mut settings = container(model, main);
    if replicated {
        let (about, count) = ("How many pods; null leaves that to an autoscaler.", workload.replicas());
        settings.push(Setting::new(
            "replicas",
            about,
            json!(count),
            json!({"type": ["integer", "null"], "minimum": 0}),
        ));
    }
    settings.extend([
        text_map("labels", "Labels of the workload."),
        text_map("annotations", "Annotations of the workload."),
        text_map("podLabels", "Labels of its pods."),
        text_map("podAnnotations", "Annotations of its pods."),
    ]);
    for (value, field, about) in POD_SETTINGS.into_iter().filter(|(_, field, _)| is_liftable(&pod[field])) {
        let blank = match field {
            "tolerations" | "topologySpreadConstraints" => json!([]),
            "priorityClassName" => json!(""),
            _ => json!({}),
        };
        settings.push(Setting::like(value, about, or(&pod[field], blank)));
    }
    settings.extend(pod_additions());
    if accounts::has_settings(model, workload) {
        let account = vec![
            Setting::like("create", "Whether to create the service account.", true),
            Setting::like("name", "Its name, if not the chart's own.", ""),
            text_map("annotations", "Its annotations, such as a cloud identity."),
        ];
        settings.push(Setting::group("serviceAccount", account));
    }
    if replicated {
        let amount = || json!({"type": ["integer", "string", "null"]});
        let budget = vec![
            Setting::like("enabled", "", false),
            Setting::new("minAvailable", "Replaces maxUnavailable.", Value::Null, amount()),
            Setting::new("maxUnavailable", "", json!(1), amount()),
        ];
        settings.push(Setting::group("podDisruptionBudget", budget));
    }
    settings
}

fn network(writer: Writer, workload: &Workload) -> Vec<Setting> {
    let (about, ingress) = match ports::fixed(writer, workload) {
        Some(ports) if ports.is_empty() => ("What may reach the pods.", json!([])),
        Some(ports) => ("What may reach the pods.", json!([{"ports": ports}])),
        None => ("What may reach the pods: if null, anything, on their ports.", Value::Null),
    };
    let policy = vec![
        Setting::like("enabled", "", false),
        Setting::new("ingress", about, ingress, json!({"type": ["array", "null"]})),
        Setting::like("egress", "What the pods may reach: anything, if empty.", json!([])),
    ];
    let mut settings = vec![Setting::group("networkPolicy", policy)];
    if workload.metrics_port.is_some() {
        let monitor = vec![
            Setting::like("enabled", "Needs the Prometheus operator's CRD.", false),
            text_map("labels", "The labels that Prometheus selects by."),
            Setting::like("interval", "", "30s"),
            Setting::new("scheme", "", json!(workload.spec.metrics_scheme), json!({"enum": ["http", "https"]})),
            Setting::like("tlsConfig", "With https and none of this, the certificate is not verified.", json!({})),
            Setting::like("relabelings", "", json!([])),
            Setting::like("metricRelabelings", "", json!([])),
            Setting::like("endpoint", "Further fields of the endpoint, such as authorization.", json!({})),
        ];
        let service =
            Setting::group("service", vec![Setting::like("enabled", "A Service for the metrics port.", false)]);
        settings.push(Setting::group("metrics", vec![service, Setting::group("serviceMonitor", monitor)]));
    }
    settings
}

fn whole_workload(writer: Writer, of: &Workload) -> Vec<Setting> {
    let model = writer.model;
    let mut settings = workload(model, of);
    settings.extend(network(writer, of));
    let main = of.main_container().map(Container::name);
    let others = Pod(&of.spec.pod).all_containers().into_iter().filter(|other| Some(other.name()) != main);
    let others: Vec<_> = others.map(|other| Setting::group(other.name(), container(model, other))).collect();
    settings.extend(
        (!others.is_empty())
            .then(|| Setting::repeat("containers", "The other containers, each as the main one above.", others)),
    );
    settings
}

fn crd_policy(model: &Model) -> Vec<Setting> {
    let policies = ["auto", "adopt", "skip"];
    let properties = json!({
        "policy": {"enum": policies},
        "onUninstall": {"enum": ["delete", "keep", "block"]},
        "order": {"type": "integer"},
    });
    let one = json!({"type": "object", "additionalProperties": false, "properties": properties});
    let by_name = object(model.crds.iter().map(|crd| (crd.name(), one.clone())));
    // A base chart may have further CRDs under other values.
    let others = if model.spec.chart.base.is_some() { one } else { json!(false) };
    let overrides = json!({"type": ["object", "null"], "additionalProperties": others, "properties": by_name});
    vec![
        Setting::choice(
            "policy",
            "auto: create or upgrade ours, use another's. adopt: take over. skip: leave alone.",
            &policies,
        ),
        Setting::new(
            "overrides",
            "By CRD name: policy, onUninstall (delete, keep or block) and order.",
            json!({}),
            overrides,
        ),
        Setting::like(
            "checkSkipped",
            "On the upgrade from another chart, stops if Helm would delete a skipped CRD. It needs the right to read CRDs.",
            true,
        ),
    ]
}

fn crds(model: &Model, only: bool) -> Setting {
    let mut settings = crd_policy(model);
    settings.extend([
        Setting::like("only", "Installs the CRDs and nothing that runs.", only),
        Setting::like(
            "aggregateRoles",
            "Adds the resources to the view, edit and admin roles.",
            !only && model.spec.chart.aggregate_roles != Some(false),
        ),
    ]);
    Setting::group("crds", settings)
}

fn uninstall() -> Vec<Setting> {
    vec![
        Setting::choice(
            "elsewhere",
            "Resources outside the release's namespace: ask (stop first), keep or delete.",
            &["ask", "keep", "delete"],
        ),
        Setting::choice(
            "volumes",
            "Volumes that a deleted resource owns: ask (stop first), keep or delete.",
            &["ask", "keep", "delete"],
        ),
        Setting::choice("older", "Resources and operands older than the release: keep or delete.", &["keep", "delete"]),
        Setting::choice(
            "stranded",
            "Finalized resources under another's CRD: stop, keep or delete.",
            &["stop", "keep", "delete"],
        ),
        Setting::like("underArgoCD", "Deletes also under Argo CD, even if an Application goes without cascade.", false),
    ]
}

fn hook_pods(model: &Model) -> Vec<Setting> {
    let restricted = json!({
        "runAsNonRoot": true,
        "runAsUser": 65532,
        "runAsGroup": 65532,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    vec![
        Setting::like("deadlineSeconds", "How long a hook may take in all.", 1800),
        Setting::like("patienceSeconds", "How long a hook waits without progress.", 90),
        text_map("podLabels", "Labels of the hooks' pods."),
        text_map("podAnnotations", "Annotations of the hooks' pods."),
        Setting::like("podSecurityContext", "On OpenShift, the default user is left out.", restricted),
        resources(
            &json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}}),
        ),
        Setting::repeat("shellImage", "", image(model, SHELL_IMAGE, None)),
        Setting::repeat("kubectlImage", "", image(model, KUBECTL_IMAGE, None)),
    ]
}

/// A group that starts with the switch `enabled`.
fn switched(name: &str, about: &str, is_on: bool, settings: Vec<Setting>) -> Setting {
    Setting::group(name, [Setting::like("enabled", about, is_on)].into_iter().chain(settings).collect())
}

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
