//! Rules on Kubernetes objects, whatever they came from.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Findings, resource::Validator, rules, structure};
use crate::{
    input::Located,
    model::resources::CONTAINER_LISTS,
    object::{
        json::{Json, child_pointer, dotted},
        kinds,
        kinds::{ObjectId, key},
        quantity, rbac,
    },
    problem::Place,
};

const VERSION_LABELS: [&str; 3] = ["app.kubernetes.io/version", "helm.sh/chart", "chart"];
const ANNOTATION_LIMIT: usize = 256 * 1024;

pub fn check(objects: &[Located], findings: &mut Findings) {
    for Located { object, place } in objects {
        if object.kind() == kinds::CRD {
            check_crd(object, place, findings);
        } else if let Some(crd) =
            objects.iter().find(|crd| crd.object.kind() == kinds::CRD && kinds::defines(&crd.object, object))
        {
            check_resource(&crd.object, object, place, findings);
        }
        check_workload(object, place, findings);
        let (events, policy) = (object.annotation(key::HOOK), object.annotation(key::HOOK_DELETE_POLICY));
        if !events.is_empty()
            && !events.starts_with("test")
            && !policy.contains("hook-succeeded")
            && object["spec"]["ttlSecondsAfterFinished"].is_null()
        {
            findings.add(
                rules::HOOK_DEBRIS,
                object,
                place.at("metadata/annotations"),
                "this hook stays after an uninstall",
            );
        }
    }
}

fn check_crd(crd: &Value, place: &Place, findings: &mut Findings) {
    if crd["apiVersion"] != kinds::CRD_API {
        return findings.add(
            rules::INVALID_CRD,
            crd,
            place.at("apiVersion"),
            "Kubernetes has served only v1 CRDs since 1.22",
        );
    }
    for fault in structure::faults(crd) {
        findings.add(rules::INVALID_CRD, crd, place.at(&fault.pointer), fault.cause);
    }
    if crd["spec"]["scope"] == "Cluster" {
        findings.add(rules::CLUSTER_SCOPED_CRD, crd, place.at("spec/scope"), "its resources are cluster-scoped");
    }
}

/// For manifests, which people pass to `kubectl apply`.
pub fn check_sizes(objects: &[Located], findings: &mut Findings) {
    for Located { object, place } in objects.iter().filter(|located| located.object.kind() == kinds::CRD) {
        let size = object.to_string().len();
        if size > ANNOTATION_LIMIT
            && !object.annotation("argocd.argoproj.io/sync-options").contains("ServerSideApply=true")
        {
            findings.add(rules::LARGE_CRD, object, place.clone(), format!("it has {size} bytes"));
        }
    }
}

pub fn check_resource(crd: &Value, resource: &Value, place: &Place, findings: &mut Findings) {
    for fault in Validator::for_object(crd, resource).faults(resource) {
        let cause = format!("{}: {}", dotted(&fault.pointer), fault.cause);
        findings.add(rules::INVALID_SAMPLE, resource, place.at(&fault.pointer), cause.trim_start_matches(": "));
    }
}

pub fn check_resources_given(owner: &Value, pod: &Value, place: &Place, findings: &mut Findings) {
    for list in CONTAINER_LISTS {
        for (index, container) in pod[list].list().iter().enumerate() {
            let given = [&container["resources"], &pod["resources"]];
            if given.iter().all(|resources| resources["requests"].is_blank() && resources["limits"].is_blank()) {
                let message = format!("the container {} has no requests and no limits", container["name"].text());
                findings.add(rules::NO_RESOURCES, owner, place.at(format!("{list}/{index}")), message);
            }
        }
    }
}

pub fn check_workload(object: &Value, place: &Place, findings: &mut Findings) {
    let Some((pointer, template)) = kinds::pod_template_pointer(object).zip(kinds::pod_template(object)) else {
        return;
    };
    check_resources_given(object, &template["spec"], &place.at(format!("{pointer}/spec")), findings);
    for list in CONTAINER_LISTS {
        for (index, container) in template["spec"][list].list().iter().enumerate() {
            let (resources, name) = (&container["resources"], container["name"].text());
            let place = place.at(format!("{pointer}/spec/{list}/{index}/resources"));
            let mut unlimited = Vec::new();
            for (resource, request) in resources["requests"].entries() {
                match quantity::parse(&resources["limits"][resource]) {
                    None if quantity::parse(request) > Some(0) => unlimited.push(resource.as_str()),
                    Some(limit) if quantity::parse(request) > Some(limit) => findings.add(
                        rules::REQUEST_ABOVE_LIMIT,
                        object,
                        place.clone(),
                        format!("the container {name} requests more {resource} than its limit"),
                    ),
                    _ => {}
                }
            }
            if !unlimited.is_empty() {
                findings.add(
                    rules::REQUEST_WITHOUT_LIMIT,
                    object,
                    place,
                    format!("the container {name} requests {} without a limit", unlimited.join(" and ")),
                );
            }
        }
    }
    if kinds::WORKLOADS.contains(&object.kind()) && object.annotation(key::HOOK).is_empty() {
        let claims = (0..object["spec"]["volumeClaimTemplates"].list().len())
            .map(|index| format!("/spec/volumeClaimTemplates/{index}/metadata/labels"));
        for pointer in claims.chain(["/spec/selector/matchLabels".to_owned()]) {
            // Some charts put only their name in `chart`.
            let changes = |(label, value): &(&String, &Value)| {
                VERSION_LABELS.contains(&label.as_str()) && (*label != "chart" || value.text().contains('.'))
            };
            for (label, _) in object.pointer(&pointer).into_iter().flat_map(Json::entries).filter(changes) {
                findings.add(
                    rules::VERSION_IN_SELECTOR,
                    object,
                    place.at(child_pointer(&pointer, label)),
                    format!("{label} is in an immutable field"),
                );
            }
        }
    }
}

/// An empty watch variable means every namespace, which Roles cannot serve.
pub fn check_watch(objects: &[Located], findings: &mut Findings) {
    let all: Vec<_> = objects.iter().map(|located| &located.object).collect();
    for Located { object, place } in objects.iter().filter(|located| kinds::WORKLOADS.contains(&located.object.kind()))
    {
        let pod = &object["spec"]["template"]["spec"];
        let mut variables = kinds::containers(pod).flat_map(|container| container["env"].list());
        let account = kinds::service_account_of(pod);
        let binds = |kind: &str| {
            all.iter().any(|binding| {
                binding.kind() == kind
                    && binding["subjects"]
                        .list()
                        .iter()
                        .any(|subject| rbac::account_of(subject, binding).is_some_and(|(_, name)| name == account))
            })
        };
        if variables.any(|entry| {
            entry["name"] == "WATCH_NAMESPACE" && entry["value"].is_blank() && entry["valueFrom"].is_null()
        }) && binds("RoleBinding")
            && !binds("ClusterRoleBinding")
        {
            findings.add(
                rules::INSTALL_MODE,
                object,
                place.clone(),
                "WATCH_NAMESPACE is empty, which means every namespace, and its account has only Roles",
            );
        }
    }
}

/// `other` is the same chart under another name, in another namespace.
pub fn check_chart(templated: &[Located], folder_crds: &[Located], other: &[Value], findings: &mut Findings) {
    let others: BTreeSet<_> = other.iter().map(ObjectId::of).collect();
    let crds: Vec<_> = templated
        .iter()
        .chain(folder_crds)
        .map(|located| &located.object)
        .filter(|object| object.kind() == kinds::CRD)
        .collect();
    for Located { object, place } in templated {
        let id = ObjectId::of(object);
        let is_cluster_scoped = kinds::is_cluster_scoped(id.group(), &id.kind)
            || crds.iter().any(|crd| kinds::defines(crd, object) && crd["spec"]["scope"] == "Cluster");
        if id.kind == kinds::CRD {
            if object.annotation(key::RESOURCE_POLICY) != "keep" && object.annotation(key::HOOK).is_empty() {
                findings.add(
                    rules::CRD_DELETED,
                    object,
                    place.clone(),
                    "an uninstall takes it, with all its resources",
                );
            }
        // An APIService must be named for its API.
        } else if is_cluster_scoped && others.contains(&id) && id.kind != "APIService" {
            findings.add(
                rules::NAME_COLLISION,
                object,
                place.at("metadata/name"),
                "a second release would have one of this name too",
            );
        }
    }
    for Located { object, place } in folder_crds {
        findings.add(rules::CRD_NEVER_UPGRADED, object, place.clone(), "it is under crds/");
    }
}
