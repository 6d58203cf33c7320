//! OLM's rules, on any bundle.

use anyhow::Result;
use serde_json::Value;

use super::{Findings, objects, rules, secrets};
use crate::{
    input::{Bundle, Located},
    model::Mode,
    object::{json::Json, kinds, names, olm, olm::ANNOTATION, rbac::Grant, yaml},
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
    for (index, deployment) in olm::deployments(csv, "").iter_mut().enumerate() {
        // They have no annotations of their own to allow a rule with.
        deployment["metadata"]["annotations"] = csv["metadata"]["annotations"].clone();
        objects::check_workload(deployment, &place.at(format!("spec/install/spec/deployments/{index}")), findings);
    }
    for Located { object, place } in &bundle.objects {
        secrets::check_object(object, place, &serde_json::Map::new(), findings);
    }
    check_modes(bundle, findings);
    check_structure(bundle, findings);
    check_permissions(bundle, findings);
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
    let mut variables = olm::pods(csv).flat_map(kinds::containers).flat_map(|container| container["env"].list());
    let watches_own = variables.any(|entry| {
        entry["name"] == "WATCH_NAMESPACE" && entry["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace"
    });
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

fn check_structure(bundle: &Bundle, findings: &mut Findings) {
    let Located { object: csv, place } = &bundle.objects[0];
    let spec = &csv["spec"];
    let mut require = |holds: bool, pointer: &str, cause: String| {
        if !holds {
            findings.add(rules::OLM_BUNDLE, csv, place.at(pointer), cause);
        }
    };
    require(
        csv.name().len() <= 63 && names::is_dns_name(csv.name()),
        "metadata/name",
        "its name must be a DNS name of at most 63 characters".into(),
    );
    for pointer in ["/spec/displayName", "/spec/provider/name", "/spec/version"] {
        require(
            csv.pointer(pointer).is_some_and(|given| !given.is_blank()),
            pointer,
            format!("it lacks {}", crate::object::json::dotted(pointer)),
        );
    }
    for field in ["version", "minKubeVersion"].into_iter().filter(|field| !spec[field].is_blank()) {
        require(
            semver::Version::parse(spec[field].text()).is_ok(),
            &format!("spec/{field}"),
            format!("{field} is not full semver"),
        );
    }
    let skip_range = csv.annotation("olm.skipRange");
    require(
        skip_range.is_empty() || range::is_valid(skip_range),
        "metadata/annotations/olm.skipRange",
        format!("OLM cannot read the range `{skip_range}`"),
    );
    for (index, owned) in spec["customresourcedefinitions"]["owned"].list().iter().enumerate() {
        let is_shipped = crds(bundle)
            .any(|crd| owned["name"] == crd.name() && kinds::crd_version(crd, owned["version"].text()).is_some());
        require(
            is_shipped,
            &format!("spec/customresourcedefinitions/owned/{index}"),
            format!("it owns {} {}, which the bundle lacks", owned["name"].text(), owned["version"].text()),
        );
    }
    for (index, webhook) in spec["webhookdefinitions"].list().iter().enumerate() {
        let pointer = format!("spec/webhookdefinitions/{index}");
        require(
            webhook["type"] != "ConversionWebhook" || bundle.modes() == [Mode::AllNamespaces],
            &pointer,
            "a conversion webhook needs AllNamespaces as the only mode".into(),
        );
        webhook["rules"]
            .list()
            .iter()
            .filter_map(fault_in_webhook_rule)
            .for_each(|fault| require(false, &pointer, fault.into()));
    }
    if let Some(file) = &bundle.annotations {
        for name in ["mediatype", "manifests", "metadata", "package", "channels"]
            .into_iter()
            .filter(|name| bundle.annotation(name).is_empty())
        {
            findings.add(
                rules::OLM_BUNDLE,
                csv,
                file.place.clone(),
                format!("the annotation {ANNOTATION}{name}.v1 is missing"),
            );
        }
    }
    let declared = |name: &str| {
        ["permissions", "clusterPermissions"]
            .iter()
            .flat_map(|field| spec["install"]["spec"][field].list())
            .any(|entry| entry["serviceAccountName"] == name)
    };
    for Located { object, place } in &bundle.objects[1..] {
        if !KINDS.contains(&object.kind()) && object.kind() != "ConsolePlugin" {
            findings.add(
                rules::OLM_BUNDLE,
                object,
                place.at("kind"),
                format!("a bundle cannot hold {}", kinds::with_article(object.kind())),
            );
        } else if object.kind() == "ServiceAccount" && declared(object.name()) {
            findings.add(
                rules::OLM_BUNDLE,
                object,
                place.clone(),
                "the ClusterServiceVersion declares this account too",
            );
        }
    }
}

fn check_permissions(bundle: &Bundle, findings: &mut Findings) {
    let Located { object: csv, place } = &bundle.objects[0];
    let install = &csv["spec"]["install"]["spec"];
    for (index, entry) in
        install["permissions"].list().iter().enumerate().filter(|_| bundle.modes() != [Mode::AllNamespaces])
    {
        let wide = install["clusterPermissions"]
            .list()
            .iter()
            .filter(|wide| wide["serviceAccountName"] == entry["serviceAccountName"]);
        let wide: Vec<_> = wide
            .flat_map(|wide| wide["rules"].list())
            .map(|rule| Grant { namespace: String::new(), rule: rule.clone() })
            .collect();
        for (number, rule) in entry["rules"].list().iter().enumerate() {
            let pairs = rule["apiGroups"]
                .texts()
                .flat_map(|group| rule["resources"].texts().map(move |resource| (group, resource)));
            // A Role does let one read its own namespace.
            let idle = pairs.filter(|(group, resource)| {
                kinds::is_cluster_scoped_resource(group, resource) && *resource != "namespaces"
            });
            for (_, resource) in idle.filter(|(group, resource)| {
                !rule["verbs"].texts().all(|verb| wide.iter().any(|grant| grant.allows(verb, group, resource)))
            }) {
                let place = place.at(format!("spec/install/spec/permissions/{index}/rules/{number}"));
                findings.add(
                    rules::OLM_PERMISSION_SCOPE,
                    csv,
                    place,
                    format!("the rule of {} on {resource} grants nothing", entry["serviceAccountName"].text()),
                );
            }
        }
    }
}
