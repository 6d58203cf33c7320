//! OLM's rules, on any bundle.

use anyhow::Result;
use serde_json::Value;

use super::{
    Findings, objects,
    olm_install::Part,
    operatorhub::{self, Submission},
    rules, secrets, words,
};
use crate::{
    input::{Bundle, Located},
    model::Mode,
    object::{
        common::Object,
        crd::Crd,
        csv::{Csv, rules_of},
        json::{Json, dotted},
        kinds, names, olm,
        olm::ANNOTATION,
        olm_install,
        pod::Pod,
        yaml,
    },
    render::{
        bundle,
        bundle::{
            range,
            rules::{CAPABILITIES, CATEGORIES, KINDS, fault_in_webhook_rule},
        },
    },
};

pub fn check(bundle: &Bundle, findings: &mut Findings) -> Result<()> {
    let Located { object: csv, place } = &bundle.objects[0];
    objects::check(&bundle.objects[1..], findings);
    for (index, deployment) in olm::deployments(csv, None).iter_mut().enumerate() {
        // They have no annotations of their own to allow a rule with.
        deployment["metadata"]["annotations"] = Object(csv).annotations().clone();
        let place = place.at(format!("spec/install/spec/deployments/{index}"));
        objects::check_workload(deployment, &place, findings);
        super::names::check(deployment, &place, findings);
    }
    for Located { object, place } in &bundle.objects {
        secrets::check_object(object, place, &Default::default(), findings);
    }
    for Located { object, place } in &bundle.objects[1..] {
        super::names::check(object, place, findings);
    }
    let place_of = |part| match part {
        Part::Manifest(index) => bundle.objects[index].place.clone(),
        Part::Deployment(index) => place.at(format!("spec/install/spec/deployments/{index}")),
    };
    super::olm_install::check(&Vec::from_iter(bundle.objects.iter().map(|it| &it.object)), place_of, findings);
    words::check_csv(bundle, findings);
    check_modes(bundle, findings);
    check_csv(bundle, findings);
    check_annotations(bundle, findings);
    check_kinds(bundle, findings);
    check_permissions(bundle, findings);
    check_samples(bundle, findings);
    check_listing(bundle, findings);
    if findings.is_for_operatorhub {
        let submission = Submission {
            manifests: bundle.objects.iter().map(|located| &located.object).collect(),
            package: bundle.annotation("package"),
            openshift_versions: bundle.raw_annotation(olm::OPENSHIFT_VERSIONS).and_then(Value::as_str),
        };
        operatorhub::check(&submission, &place.at("spec"), findings);
    }
    check_size(bundle, findings)
}

fn check_samples(bundle: &Bundle, findings: &mut Findings) {
    let Located { object: csv, place } = &bundle.objects[0];
    let samples = place.at("metadata/annotations/alm-examples");
    match olm::samples(csv) {
        Err(error) => {
            findings.add(rules::OLM_BUNDLE, csv, samples, format!("alm-examples is not a JSON list: {error}"))
        }
        Ok(found) => {
            for sample in &found {
                if let Some(crd) = crds(bundle).find(|crd| kinds::defines(crd, sample)) {
                    objects::check_resource(crd, sample, &samples, findings);
                }
            }
        }
    }
}

fn check_listing(bundle: &Bundle, findings: &mut Findings) {
    let Located { object: csv, place } = &bundle.objects[0];
    for (field, known) in [("categories", &CATEGORIES[..]), ("capabilities", &CAPABILITIES)] {
        for word in
            csv.annotation(field).split(',').map(str::trim).filter(|word| !word.is_empty() && !known.contains(word))
        {
            findings.add(
                rules::OLM_LISTING,
                csv,
                place.at(format!("metadata/annotations/{field}")),
                format!("`{word}` is not among the {field}"),
            );
        }
    }
}

fn check_size(bundle: &Bundle, findings: &mut Findings) -> Result<()> {
    let Located { object: csv, place } = &bundle.objects[0];
    let size = bundle
        .objects
        .iter()
        .map(|located| bundle::stored_size(yaml::write(&located.object)?.as_bytes()))
        .sum::<Result<usize>>()?;
    if size > bundle::BUNDLE_LIMIT {
        findings.add(
            rules::SIZE_LIMIT,
            csv,
            place.clone(),
            format!("the bundle compresses to {size} bytes, and OLM takes {}", bundle::BUNDLE_LIMIT),
        );
    }
    Ok(())
}

fn crds(bundle: &Bundle) -> impl Iterator<Item = &Value> {
    bundle.objects.iter().map(|located| &located.object).filter(|object| object.kind() == kinds::CRD)
}

fn check_modes(bundle: &Bundle, findings: &mut Findings) {
    let (Located { object: csv, place }, modes) = (&bundle.objects[0], bundle.modes());
    let place = place.at("spec/installModes");
    let mut variables = olm::pods(csv).flat_map(Pod::variables);
    let watches_own = variables.any(|variable| variable.name() == "WATCH_NAMESPACE" && variable.reads_own_namespace());
    // Untold, an operator watches either its own namespace or all.
    let is_unhonoured = |mode: &&Mode| {
        matches!(mode, Mode::SingleNamespace | Mode::MultiNamespace) || (**mode == Mode::AllNamespaces && watches_own)
    };
    let unhonoured: Vec<_> = modes.iter().filter(is_unhonoured).map(Mode::to_string).collect();
    if modes.is_empty() {
        findings.add(rules::OLM_BUNDLE, csv, place, "it supports no install mode");
    } else if !bundle.reads_targets() && !unhonoured.is_empty() {
        findings.add(
            rules::INSTALL_MODE,
            csv,
            place,
            format!("it claims {}, and no pod reads olm.targetNamespaces", unhonoured.join(" and ")),
        );
    }
}

fn check_csv(bundle: &Bundle, findings: &mut Findings) {
    let Located { object: csv, place } = &bundle.objects[0];
    let mut refuse = |pointer: &str, cause: &str| findings.add(rules::OLM_BUNDLE, csv, place.at(pointer), cause);
    if csv.name().len() > 63 || !names::is_dns_name(csv.name()) {
        refuse("metadata/name", "its name must be a DNS name of at most 63 characters");
    }
    for pointer in ["/spec/displayName", "/spec/provider/name", "/spec/version"] {
        if csv.pointer(pointer).is_none_or(Json::is_blank) {
            refuse(pointer, &format!("it lacks {}", dotted(pointer)));
        }
    }
    for field in ["version", "minKubeVersion"] {
        let given = &Object(csv).spec()[field];
        if !given.is_blank() && semver::Version::parse(given.text()).is_err() {
            refuse(&format!("spec/{field}"), &format!("{field} is not full semver"));
        }
    }
    let skip_range = csv.annotation("olm.skipRange");
    if !skip_range.is_empty() && !range::is_valid(skip_range) {
        refuse("metadata/annotations/olm.skipRange", &format!("OLM cannot read the range `{skip_range}`"));
    }
    for (index, owned) in Csv(csv).owned_crds().into_iter().enumerate() {
        let (name, version) = (owned.name().text(), owned.version().text());
        if !crds(bundle).map(Crd).any(|crd| crd.name() == name && crd.version(version).is_some()) {
            let pointer = format!("spec/customresourcedefinitions/owned/{index}");
            refuse(&pointer, &format!("it owns {name} {version}, which the bundle lacks"));
        }
    }
    for fault in olm_install::servers(Csv(csv)).into_iter().filter_map(olm_install::fault_in_server_name) {
        refuse("spec/install/spec/deployments", &fault);
    }
    for (index, webhook) in Csv(csv).webhooks().into_iter().enumerate() {
        let pointer = format!("spec/webhookdefinitions/{index}");
        if webhook.kind() == "ConversionWebhook" && bundle.modes() != [Mode::AllNamespaces] {
            refuse(&pointer, "a conversion webhook needs AllNamespaces as the only mode");
        }
        for fault in webhook.rules().into_iter().filter_map(fault_in_webhook_rule) {
            refuse(&pointer, fault);
        }
    }
}

fn check_annotations(bundle: &Bundle, findings: &mut Findings) {
    let Some(file) = &bundle.annotations else { return };
    for name in ["mediatype", "manifests", "metadata", "package", "channels"] {
        if bundle.annotation(name).is_none() {
            let message = format!("the annotation {ANNOTATION}{name}.v1 is missing");
            findings.add(rules::OLM_BUNDLE, bundle.csv(), file.place.clone(), message);
        }
    }
}

fn check_kinds(bundle: &Bundle, findings: &mut Findings) {
    let declared = Csv(bundle.csv()).service_accounts();
    for Located { object, place } in &bundle.objects[1..] {
        if !KINDS.contains(&object.kind()) {
            let message = format!("a bundle cannot hold {}", kinds::with_article(object.kind()));
            findings.add(rules::OLM_BUNDLE, object, place.at("kind"), message);
        } else if object.kind() == "ServiceAccount" && declared.contains(&object.name()) {
            let message = "the ClusterServiceVersion declares this ServiceAccount too";
            findings.add(rules::OLM_BUNDLE, object, place.clone(), message);
        }
    }
}

fn check_permissions(bundle: &Bundle, findings: &mut Findings) {
    // There OLM grants `permissions` cluster-wide.
    if bundle.modes() == [Mode::AllNamespaces] {
        return;
    }
    let Located { object: csv, place } = &bundle.objects[0];
    for (index, entry) in Csv(csv).permissions().into_iter().enumerate() {
        let cluster_rules = rules_of(&Csv(csv).cluster_permissions(), entry.service_account());
        for (number, rule) in entry.rules().into_iter().enumerate() {
            for (group, resource) in rule.targets() {
                // A Role does let one read its own namespace.
                if !kinds::is_cluster_scoped_resource(group, resource) || resource == "namespaces" {
                    continue;
                }
                let is_granted = |verb| cluster_rules.iter().any(|wide| wide.allows(verb, group, resource));
                if !rule.verbs().into_iter().all(is_granted) {
                    let place = place.at(format!("spec/install/spec/permissions/{index}/rules/{number}"));
                    let message = format!("the rule of {} on {resource} grants nothing", entry.service_account());
                    findings.add(rules::OLM_PERMISSION_SCOPE, csv, place, message);
                }
            }
        }
    }
}
