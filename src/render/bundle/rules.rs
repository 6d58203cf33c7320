//! What OLM and OperatorHub accept. What a bundle cannot express is an error, never a silent drop.

use super::{
    contents::{Contents, deployment_name, fill_text},
    conversion, csv_name, descriptors, range,
};
use crate::{
    model::{Mode, Model, Workload},
    object::{
        common::Object,
        json::{Json, child_pointer},
        kinds, names, olm, olm_install,
    },
    problem::{Problems, suggest},
    spec::{Target, WebhookType, WorkloadKind},
};

pub const KINDS: [&str; 21] = [
    "ClusterServiceVersion",
    "CustomResourceDefinition",
    "Secret",
    "ConfigMap",
    "Service",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "PrometheusRule",
    "ServiceMonitor",
    "PodDisruptionBudget",
    "PriorityClass",
    "VerticalPodAutoscaler",
    "NetworkPolicy",
    "ConsoleYAMLSample",
    "ConsoleQuickStart",
    "ConsoleCLIDownload",
    "ConsoleLink",
    "ConsolePlugin",
];
pub const CAPABILITIES: [&str; 5] =
    ["Basic Install", "Seamless Upgrades", "Full Lifecycle", "Deep Insights", "Auto Pilot"];
pub const CATEGORIES: [&str; 17] = [
    "AI/Machine Learning",
    "Application Runtime",
    "Big Data",
    "Cloud Provider",
    "Developer Tools",
    "Database",
    "Drivers and plugins",
    "Integration & Delivery",
    "Logging & Tracing",
    "Modernization & Migration",
    "Monitoring",
    "Networking",
    "Observability",
    "OpenShift Optional",
    "Security",
    "Storage",
    "Streaming & Messaging",
];
pub const FEATURES: [&str; 10] = [
    "disconnected",
    "fips-compliant",
    "proxy-aware",
    "tls-profiles",
    "token-auth-aws",
    "token-auth-azure",
    "token-auth-gcp",
    "cnf",
    "cni",
    "csi",
];
const HELM_ONLY: &str = "Set `targets: [helm]`.";

pub fn check_expressible(model: &Model, problems: &mut Problems) {
    Contents::of(model, problems);
    crate::render::settings::check(model, Target::Olm, problems);
    check_objects(model, problems);
    check_servers(model, problems);
    check_webhooks(model, problems);
    for crd in &model.crds {
        conversion::check(model, crd, problems);
        descriptors::check_paths(crd, problems);
    }
    check_listing(model, problems);
    check_upgrade_graph(model, problems);
    check_catalog(model, problems);
}

/// Why OLM v1 would refuse the bundle.
pub fn obstacles_to_v1(model: &Model) -> Vec<&'static str> {
    let olm = &model.spec.olm;
    let obstacles = [
        (!model.bundle_modes.contains(&Mode::AllNamespaces), "it does not support AllNamespaces"),
        (!olm.dependencies.is_empty() || !olm.required_crds.is_empty(), "it has dependencies"),
    ];
    obstacles.into_iter().filter(|(holds, _)| *holds).map(|(_, obstacle)| obstacle).collect()
}

/// Why OLM refuses an admission webhook's rule.
pub fn fault_in_webhook_rule(rule: &serde_json::Value) -> Option<&'static str> {
    let names =
        |field: &str, words: &[&str]| rule[field].texts().any(|given| words.contains(&given.to_lowercase().as_str()));
    let on_webhooks = names("apiGroups", &["admissionregistration.k8s.io"])
        && names("resources", &["*", "mutatingwebhookconfiguration", "validatingwebhookconfiguration"]);
    if names("apiGroups", &["*", olm::GROUP]) || on_webhooks {
        return Some("OLM refuses webhooks on every group, on its own, and on webhook configurations");
    }
    None
}

fn check_objects(model: &Model, problems: &mut Problems) {
    let remedy = "Give it `target: helm` if the bundle works without it, or set `targets: [helm]`.";
    for workload in model.workloads.iter().filter(|workload| workload.is_for(Target::Olm)) {
        if workload.spec.kind != WorkloadKind::Deployment {
            problems.error(workload.place.at("kind"), format!("a bundle cannot hold a {}", workload.kind()), remedy);
        }
        if !workload.spec.annotations.is_empty() {
            problems.warn(
                workload.place.at("annotations"),
                "a bundle cannot annotate a Deployment, so only the chart has these",
                "If they must be there under OLM too, make them `podAnnotations`.",
            );
        }
    }
    for (index, _) in model.hooks.iter().enumerate().filter(|(_, hook)| hook.target != Some(Target::Helm)) {
        problems.error(model.place(format!("hooks/{index}")), "a bundle cannot hold a hook or any other Job", remedy);
    }
    for extra in model.objects_for(Target::Olm) {
        if !KINDS[2..].contains(&extra.object.kind()) {
            problems.error(
                extra.place.clone(),
                format!("a bundle cannot hold {}", kinds::with_article(extra.object.kind())),
                remedy,
            );
        } else if Object(&extra.object).has_namespace_field() {
            problems.error(extra.place.at("metadata/namespace"), "a bundle cannot reach another namespace", remedy);
        }
    }
}

/// OLM makes objects for each Deployment that serves webhooks, and names them after it.
fn check_servers(model: &Model, problems: &mut Problems) {
    let serves = |workload: &&Workload| model.bundle_webhooks.iter().any(|hook| hook.workload == workload.spec.name);
    for workload in model.workloads.iter().filter(serves) {
        let deployment = deployment_name(model, workload);
        if let Some(cause) = olm_install::fault_in_server_name(&deployment) {
            problems.error(workload.place.clone(), cause, "Give it a shorter `name` or `objectName`.");
        }
        for (kind, name) in olm_install::made_for_server(&deployment) {
            let of_kind = model.bundle().objects().filter(|extra| extra.object.kind() == kind);
            for extra in of_kind.filter(|extra| fill_text(model, extra.object.name()) == name) {
                let cause = olm_install::replaced_for_server(kind, &name, &deployment);
                problems.warn(extra.place.at("metadata/name"), cause, "Rename it, or give it `target: helm`.");
            }
        }
    }
}

fn check_webhooks(model: &Model, problems: &mut Problems) {
    for webhook in &model.bundle_webhooks {
        if webhook.r#type == WebhookType::Conversion && model.bundle_modes != [Mode::AllNamespaces] {
            let remedy = "Set `watch.olm: {namespaces: none, all: true}`, or `targets: [helm]`.";
            problems.error(
                webhook.place.clone(),
                "OLM allows a conversion webhook only where AllNamespaces is the one mode",
                remedy,
            );
        }
        for field in
            ["namespaceSelector", "matchConditions"].into_iter().filter(|field| !webhook.fields[field].is_blank())
        {
            problems.error(
                webhook.place.at(format!("options/{field}")),
                format!("a bundle's webhook has no `{field}`, and {} has one", webhook.name),
                HELM_ONLY,
            );
        }
        for (index, rule) in webhook.fields["rules"].list().iter().enumerate() {
            if let Some(fault) = fault_in_webhook_rule(rule) {
                problems.error(
                    webhook.place.at(format!("rules/{index}")),
                    fault,
                    "Narrow the rule, or set `targets: [helm]`.",
                );
            }
        }
    }
}

fn check_listing(model: &Model, problems: &mut Problems) {
    let listing = &model.spec.listing;
    let lists: [(&str, Vec<&String>, &[&str]); 3] = [
        ("capabilities", listing.capabilities.iter().collect(), &CAPABILITIES),
        ("categories", listing.categories.iter().collect(), &CATEGORIES),
        ("features", listing.features.iter().collect(), &FEATURES),
    ];
    for (field, given, known) in lists {
        for word in given.into_iter().filter(|word| !known.contains(&word.as_str())) {
            problems.error(
                model.place(format!("listing/{field}")),
                format!("OperatorHub does not know `{word}`"),
                suggest(word, known.iter().copied()),
            );
        }
    }
    let mut require = |holds: bool, field: &str, given: &str, example: &str| {
        if !holds {
            problems.error(
                model.place(format!("listing/{field}")),
                format!("`{given}` is malformed"),
                format!("Write it like {example}."),
            );
        }
    };
    if let Some(version) = &listing.min_kube_version {
        require(semver::Version::parse(version).is_ok(), "minKubeVersion", version, "1.28.0");
    }
    if let Some(versions) = &listing.openshift_versions {
        let is_version = |text: &str| {
            text.strip_prefix('v').is_some_and(|number| semver::Version::parse(&format!("{number}.0")).is_ok())
        };
        require(
            versions.trim_start_matches('=').splitn(2, '-').all(is_version),
            "openshiftVersions",
            versions,
            "v4.14 or v4.14-v4.18",
        );
    }
    for (name, email) in &listing.maintainers {
        require(names::is_email(email), &child_pointer("maintainers", name), email, "team@example.com");
    }
    let links = listing.links.iter().map(|(name, url)| (child_pointer("links", name), url));
    for (field, url) in links.chain(listing.repository.iter().map(|url| ("repository".to_owned(), url))) {
        require(names::is_url(url), &field, url, "https://example.com/docs");
    }
}

fn check_upgrade_graph(model: &Model, problems: &mut Problems) {
    let (spec, olm) = (&model.spec, &model.spec.olm);
    let mut require = |holds: bool, field: &str, cause: String, remedy: &str| {
        if !holds {
            problems.error(model.place(field), cause, remedy);
        }
    };
    let name = csv_name(&spec.name, &spec.version);
    require(
        name.len() <= 63,
        "name",
        format!("OLM's name `{name}` is longer than 63 characters"),
        "Shorten the name or the version.",
    );
    let own = semver::Version::parse(&spec.version).ok();
    for (field, version) in olm
        .replaces
        .iter()
        .map(|version| ("olm/replaces", version))
        .chain(olm.skips.iter().map(|version| ("olm/skips", version)))
    {
        let is_lower =
            semver::Version::parse(version).is_ok_and(|version| own.as_ref().is_none_or(|own| version < *own));
        let is_name = version.starts_with(|c: char| c.is_ascii_lowercase())
            && version.split('.').count() > 3
            && names::is_dns_name(version);
        require(
            is_lower || is_name,
            field,
            format!("`{version}` is not a version below this one"),
            "Write it like 0.1.0.",
        );
    }
    let skip_range = super::skip_range(model);
    let dependencies = olm.dependencies.iter().map(|(name, range)| (child_pointer("olm/dependencies", name), range));
    for (field, given) in dependencies.chain(skip_range.iter().map(|range| ("olm/skipRange".to_owned(), range))) {
        require(
            range::is_valid(given),
            &field,
            format!("OLM cannot read the range `{given}`"),
            "Write it like \">=0.1.0 <0.3.0\".",
        );
    }
}

fn check_catalog(model: &Model, problems: &mut Problems) {
    let olm = &model.spec.olm;
    let mut require = |holds: bool, field: &str, cause: String, remedy: &str| {
        if !holds {
            problems.error(model.place(field), cause, remedy);
        }
    };
    if let Err(cause) = super::properties(model) {
        let remedy = r#"Write it like '[{"type": "olm.maxOpenShiftVersion", "value": "4.18"}]'."#;
        require(false, "olm/annotations/olm.properties", format!("OLM cannot read these properties: {cause}"), remedy);
    }
    if let Some(version) = &olm.min_kube_version {
        require(
            semver::Version::parse(version).is_ok(),
            "olm/minKubeVersion",
            format!("`{version}` is malformed"),
            "Write it like 1.28.0.",
        );
    }
    let channels = olm.channels.iter().map(|channel| (channel, "olm/channels"));
    for (channel, field) in channels.chain(olm.default_channel.iter().map(|channel| (channel, "olm/defaultChannel"))) {
        require(
            !channel.is_empty() && names::is_label_value(channel),
            field,
            format!("`{channel}` is not a channel's name"),
            "Write it like stable-1.2.",
        );
    }
    if let Some(image) = &olm.bundle_image {
        let parts = crate::object::image::Image::parse(image);
        require(
            parts.tag.is_none(),
            "olm/bundleImage",
            "the tag comes from the version".into(),
            "Give only the repository.",
        );
    }
    for crd in &olm.required_crds {
        require(
            names::is_dns_name(&crd.name) && crd.name.contains('.'),
            "olm/requiredCrds",
            format!("`{}` is not a CRD's name", crd.name),
            "Write it like certificates.cert-manager.io.",
        );
    }
}
