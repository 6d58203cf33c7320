//! The values that a chart offers. Their names and meanings are a promise to its users.

use serde_json::{Value, json};

use super::setting::Setting;
use crate::{
    model::{Mode, Model, Workload, placeholder},
    object::{
        image::Image,
        json::{Labels, object},
        pod::{Container, Pod, Variable},
    },
    spec::WorkloadKind,
};

pub const SHELL_IMAGE: &str = "docker.io/library/busybox:1.37.0-musl";
pub const KUBECTL_IMAGE: &str = "registry.k8s.io/kubectl:v1.34.3";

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
    let schema = json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "boolean"]}});
    Setting::new(name, about, json!(Labels::new()), schema)
}

fn image(name: &str, reference: &str, pull_policy: Option<&str>) -> Setting {
    let Image { registry, repository, tag, digest } = Image::parse(reference);
    Setting::group(
        name,
        vec![
            Setting::like("registry", "", registry.unwrap_or_default()),
            Setting::like("repository", "", repository),
            // `--set tag=2` gives a number. 1.10 would lose its zero, so only whole ones pass.
            Setting::new("tag", "", json!(tag.unwrap_or_default()), json!({"type": ["string", "integer", "null"]})),
            Setting::like("digest", "Pins the image, whatever the tag names.", digest.unwrap_or_default()),
            Setting::new(
                "pullPolicy",
                "",
                json!(pull_policy.unwrap_or_default()),
                json!({"enum": ["", "Always", "IfNotPresent", "Never"]}),
            ),
        ],
    )
}

fn resources(default: &Value) -> Setting {
    let amounts = json!({"type": ["object", "null"], "additionalProperties": {"type": ["string", "number", "null"]}});
    let properties = json!({"requests": amounts, "limits": amounts, "claims": {"type": "array"}});
    let schema = json!({"type": ["object", "null"], "additionalProperties": false, "properties": properties});
    Setting::new("resources", "A request without a limit gets an equal limit.", default.clone(), schema)
}

fn container(container: Container) -> Vec<Setting> {
    let taken: Vec<_> = container.env().into_iter().map(Variable::name).collect();
    let mut name = json!({"type": "string"});
    if !taken.is_empty() {
        // Server-side apply refuses two variables of one name.
        name["not"] = json!({"enum": taken});
    }
    let properties =
        json!({"name": name, "value": {"type": ["string", "number", "boolean"]}, "valueFrom": {"type": "object"}});
    let variable =
        json!({"type": "object", "required": ["name"], "additionalProperties": false, "properties": properties});
    let mut settings = vec![
        image("image", container.image().unwrap_or_default(), container.pull_policy()),
        resources(container.resources().0),
        Setting::new(
            "extraEnv",
            "Further environment variables.",
            json!([]),
            json!({"type": ["array", "null"], "items": variable}),
        ),
        Setting::like("extraArgs", "Further arguments.", json!([])),
    ];
    if is_liftable(container.security_context()) {
        settings.push(Setting::like(
            "securityContext",
            "The container's security context.",
            or(container.security_context(), json!({})),
        ));
    }
    settings
}

fn workload(workload: &Workload) -> Vec<Setting> {
    let pod = workload.pod_watching(json!({}));
    let main = Container(&pod["containers"][workload.main]);
    let replicated = workload.spec.kind != WorkloadKind::DaemonSet;
    let mut settings = container(main);
    if replicated {
        let (about, count) = ("How many pods; null leaves that to an autoscaler.", workload.spec.replicas.unwrap_or(1));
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
    if workload.given_account().is_none() {
        let account = vec![
            Setting::like("create", "Whether to create the service account.", true),
            Setting::like("name", "Its name, if not the generated one.", ""),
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

fn network(model: &Model, workload: &Workload) -> Vec<Setting> {
    let webhook_ports = model
        .webhooks
        .iter()
        .filter(|webhook| webhook.workload == workload.spec.name)
        .map(|webhook| webhook.port.into());
    let declared = Pod(&workload.spec.pod).all_containers().into_iter().flat_map(Container::ports);
    let declared = declared.filter_map(|port| Some((port.number()?, port.protocol().unwrap_or("TCP"))));
    let ports: std::collections::BTreeSet<_> =
        webhook_ports.chain(workload.metrics_port.map(u64::from)).map(|port| (port, "TCP")).chain(declared).collect();
    let ports: Vec<_> = ports.into_iter().map(|(port, protocol)| json!({"port": port, "protocol": protocol})).collect();
    let policy = vec![
        Setting::like("enabled", "", false),
        Setting::like(
            "ingress",
            "What may reach the pods.",
            if ports.is_empty() { json!([]) } else { json!([{"ports": ports}]) },
        ),
        Setting::like("egress", "What the pods may reach: anything, if empty.", json!([])),
    ];
    let mut settings = vec![Setting::group("networkPolicy", policy)];
    if workload.metrics_port.is_some() {
        let monitor = vec![
            Setting::like("enabled", "Needs the Prometheus operator's CRD.", false),
            text_map("labels", "The labels that Prometheus selects by."),
            Setting::like("interval", "", "30s"),
        ];
        let service =
            Setting::group("service", vec![Setting::like("enabled", "A Service for the metrics port.", false)]);
        settings.push(Setting::group("metrics", vec![service, Setting::group("serviceMonitor", monitor)]));
    }
    settings
}

fn whole_workload(model: &Model, of: &Workload) -> Vec<Setting> {
    let mut settings = workload(of);
    settings.extend(network(model, of));
    let main = of.main_container().map(Container::name);
    let others = Pod(&of.spec.pod).all_containers().into_iter().filter(|other| Some(other.name()) != main);
    let others: Vec<_> = others.map(|other| Setting::group(other.name(), container(other))).collect();
    settings.extend((!others.is_empty()).then(|| Setting::group("containers", others)));
    settings
}

fn crds(model: &Model, only: bool) -> Setting {
    let policies = ["auto", "adopt", "skip"];
    let properties = json!({
        "policy": {"enum": policies},
        "onUninstall": {"enum": ["delete", "keep", "block"]},
        "order": {"type": "integer"},
    });
    let one = json!({"type": "object", "additionalProperties": false, "properties": properties});
    let by_name = object(model.crds.iter().map(|crd| (crd.name(), one.clone())));
    let overrides = json!({"type": ["object", "null"], "additionalProperties": false, "properties": by_name});
    Setting::group(
        "crds",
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
            Setting::like("only", "Installs the CRDs and nothing that runs.", only),
            Setting::like(
                "aggregateRoles",
                "Adds the resources to the view, edit and admin roles.",
                !only && model.spec.chart.aggregate_roles != Some(false),
            ),
        ],
    )
}

fn removal() -> [Setting; 2] {
    let uninstall = vec![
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
    ];
    let restricted = json!({
        "runAsNonRoot": true,
        "runAsUser": 65532,
        "runAsGroup": 65532,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let hooks = vec![
        Setting::like("enabled", "Without hooks, a rollback takes CRDs back, and an uninstall leaves resources.", true),
        Setting::like("deadlineSeconds", "How long a hook may take in all.", 1800),
        Setting::like("patienceSeconds", "How long a hook waits without progress.", 90),
        text_map("podLabels", "Labels of the hooks' pods."),
        text_map("podAnnotations", "Annotations of the hooks' pods."),
        Setting::like("podSecurityContext", "On OpenShift, the default user is left out.", restricted),
        resources(
            &json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}}),
        ),
        image("shellImage", SHELL_IMAGE, None),
        image("kubectlImage", KUBECTL_IMAGE, None),
    ];
    [Setting::group("uninstall", uninstall), Setting::group("hooks", hooks)]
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

fn common() -> [Setting; 6] {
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
        Setting::new(
            "fullnameOverride",
            "The stem of object names.",
            json!(""),
            json!({"type": "string", "pattern": "^([a-z]([-a-z0-9]*[a-z0-9])?)?$"}),
        ),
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
pub fn standard(model: &Model, crds_only: bool) -> Vec<Setting> {
    let mut settings = vec![watch(model)];
    settings.extend(model.workloads.first().into_iter().flat_map(|first| whole_workload(model, first)));
    let others: Vec<_> = model
        .workloads
        .iter()
        .skip(1)
        .map(|other| Setting::group(&other.spec.name, whole_workload(model, other)))
        .collect();
    settings.extend((!others.is_empty()).then(|| Setting::group("workloads", others)));
    settings.push(crds(model, crds_only));
    settings.extend(removal());
    if !model.webhooks.is_empty() {
        let webhooks = vec![
            Setting::choice(
                "certificates",
                "selfSigned, or certManager, which Argo CD needs.",
                &["selfSigned", "certManager"],
            ),
            Setting::like("issuerRef", "A cert-manager issuer, in place of a self-signed one.", json!({})),
        ];
        settings.push(Setting::group("webhooks", webhooks));
    }
    settings.extend(common());
    settings
}

pub fn authors(model: &Model) -> impl Iterator<Item = Setting> {
    model.spec.values.iter().map(|(name, schema)| Setting::authors(name, schema))
}
