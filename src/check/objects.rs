//! Rules on Kubernetes objects, whatever they came from.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Findings, definition, names, resource::Validator, rules, words};
use crate::{
    input::Located,
    object::{
        apis,
        common::Object,
        crd::Crd,
        json::{Json, child_pointer, dotted},
        kinds,
        kinds::{Definitions, key},
        pod::{Container, Pod, Workload},
        quantity,
        roles::{Accounts, Binding},
    },
    problem::Place,
};

const ANNOTATION_LIMIT: usize = 256 * 1024;

pub fn check(objects: &[Located], findings: &mut Findings) {
    words::check_objects(objects, findings);
    let crds = Definitions::among(objects.iter().map(|located| &located.object));
    for Located { object, place } in objects {
        if object.kind() == kinds::CRD {
            check_crd(object, place, findings);
        } else if let Some(crd) = crds.of(object) {
            check_resource(crd, object, place, findings);
        } else if let Some(cause) = apis::removal_of(object) {
            findings.add(rules::REMOVED_API, object, place.at("apiVersion"), cause);
        }
        check_workload(object, place, findings);
        check_hook(object, place, findings);
    }
}

/// For the objects of manifests or a chart, which reach the API server as they are.
pub fn check_applied(objects: &[Located], findings: &mut Findings) {
    check(objects, findings);
    check_sizes(objects, findings);
    check_watch(objects, findings);
    for Located { object, place } in objects {
        names::check(object, place, findings);
    }
}

fn check_hook(object: &Value, place: &Place, findings: &mut Findings) {
    let is_deleted = object.annotation(key::HOOK_DELETE_POLICY).contains("hook-succeeded")
        || !Object(object).spec()["ttlSecondsAfterFinished"].is_null();
    if kinds::is_hook(object) && !kinds::is_test_hook(object) && !is_deleted {
        findings.add(rules::HOOK_DEBRIS, object, place.at("metadata/annotations"), "this hook outlives an uninstall");
    }
}

fn check_crd(crd: &Value, place: &Place, findings: &mut Findings) {
    if Object(crd).api_version() != kinds::CRD_API {
        return findings.add(
            rules::INVALID_CRD,
            crd,
            place.at("apiVersion"),
            "Kubernetes has served only v1 CRDs since 1.22",
        );
    }
    for fault in definition::faults(crd) {
        findings.add(rules::INVALID_CRD, crd, place.at(&fault.pointer), fault.cause);
    }
    if Crd(crd).is_cluster_scoped() {
        findings.add(rules::CLUSTER_SCOPED_CRD, crd, place.at("spec/scope"), "its resources are cluster-scoped");
    }
}

/// A client-side `kubectl apply` copies the whole object into an annotation.
fn check_sizes(objects: &[Located], findings: &mut Findings) {
    for Located { object, place } in objects.iter().filter(|located| located.object.kind() == kinds::CRD) {
        let size = object.to_string().len();
        if size > ANNOTATION_LIMIT && !object.annotation(key::ARGO_SYNC_OPTIONS).contains("ServerSideApply=true") {
            findings.add(rules::LARGE_CRD, object, place.clone(), format!("it has {size} bytes"));
        }
    }
}

pub fn report_gap(validator: &Validator, resource: &Value, place: &Place, findings: &mut Findings) {
    if let Some(gap) = validator.gap() {
        let cause = format!("its values were not checked, because {gap}");
        findings.add(rules::INVALID_SAMPLE, resource, place.clone(), cause);
    }
}

pub fn check_resource(crd: &Value, resource: &Value, place: &Place, findings: &mut Findings) {
    let validator = Validator::for_object(crd, resource);
    report_gap(&validator, resource, place, findings);
    for fault in validator.faults(resource) {
        let path = dotted(&fault.pointer);
        let cause = if path.is_empty() { fault.cause } else { format!("{path}: {}", fault.cause) };
        findings.add(rules::INVALID_SAMPLE, resource, place.at(&fault.pointer), cause);
    }
}

pub fn check_resources_given(owner: &Value, pod: Pod, place: &Place, findings: &mut Findings) {
    for (pointer, container) in pod.located_containers() {
        if container.resources().are_unset() && pod.resources().are_unset() {
            let message = format!("the container {} has no requests and no limits", container.name());
            findings.add(rules::NO_RESOURCES, owner, place.at(pointer), message);
        }
    }
}

pub fn check_workload(object: &Value, place: &Place, findings: &mut Findings) {
    let Some((template, pod)) = kinds::pod_template_pointer(object).zip(Pod::of(object)) else { return };
    let pod_place = place.at(format!("{template}/spec"));
    check_resources_given(object, pod, &pod_place, findings);
    for (pointer, container) in pod.located_containers() {
        check_limits(object, container, pod_place.at(format!("{pointer}/resources")), findings);
    }
    if kinds::WORKLOADS.contains(&object.kind()) && !kinds::is_hook(object) {
        check_immutable_labels(object, place, findings);
    }
}

fn check_limits(owner: &Value, container: Container, place: Place, findings: &mut Findings) {
    let (resources, name) = (container.resources(), container.name());
    let mut unlimited = Vec::new();
    for (resource, request) in resources.requests().entries() {
        match quantity::parse(&resources.limits()[resource]) {
            None if quantity::parse(request) > Some(0) => unlimited.push(resource.as_str()),
            Some(limit) if quantity::parse(request) > Some(limit) => {
                let message = format!("the container {name} requests more {resource} than its limit");
                findings.add(rules::REQUEST_ABOVE_LIMIT, owner, place.clone(), message);
            }
            _ => {}
        }
    }
    if !unlimited.is_empty() {
        let message = format!("the container {name} requests {} without a limit", unlimited.join(" and "));
        findings.add(rules::REQUEST_WITHOUT_LIMIT, owner, place, message);
    }
}

fn check_immutable_labels(object: &Value, place: &Place, findings: &mut Findings) {
    let (workload, mut fields) = (Workload(object), Vec::new());
    for (index, template) in workload.volume_claim_templates().into_iter().enumerate() {
        fields.push((format!("/spec/volumeClaimTemplates/{index}/metadata/labels"), template.labels()));
    }
    fields.push(("/spec/selector/matchLabels".to_owned(), workload.match_labels()));
    for (pointer, labels) in fields {
        for (label, value) in labels.entries() {
            // Some charts put only their name in `chart`.
            if key::VERSION_LABELS.contains(&label.as_str()) && (label != "chart" || value.text().contains('.')) {
                let message = format!("{label} is in an immutable field");
                findings.add(rules::VERSION_IN_SELECTOR, object, place.at(child_pointer(&pointer, label)), message);
            }
        }
    }
}

/// An empty watch variable means every namespace, which Roles cannot serve.
fn check_watch(objects: &[Located], findings: &mut Findings) {
    // `None` stands for a group of ServiceAccounts.
    let bound_by = |kind: &str| -> BTreeSet<_> {
        let bindings = objects.iter().filter(|located| located.object.kind() == kind);
        let subjects = bindings.flat_map(|binding| Binding(&binding.object).subjects());
        let name = |accounts| if let Accounts::One { name, .. } = accounts { Some(name) } else { None };
        subjects.filter_map(|subject| subject.accounts()).map(name).collect()
    };
    let (in_namespaces, in_cluster) = (bound_by("RoleBinding"), bound_by("ClusterRoleBinding"));
    for Located { object, place } in objects {
        if !kinds::WORKLOADS.contains(&object.kind()) {
            continue;
        }
        let pod = Workload(object).pod();
        let watches_all = pod.variables().any(|variable| variable.name() == "WATCH_NAMESPACE" && variable.is_empty());
        let is_among = |bound: &BTreeSet<_>| bound.contains(&Some(pod.service_account())) || bound.contains(&None);
        if watches_all && is_among(&in_namespaces) && !is_among(&in_cluster) {
            let message =
                "WATCH_NAMESPACE is empty, which means every namespace, and its ServiceAccount has only Roles";
            findings.add(rules::INSTALL_MODE, object, place.clone(), message);
        }
    }
}

/// For a cluster-scoped object whose name is the same in every release.
pub fn report_fixed_name(object: &Value, place: &Place, findings: &mut Findings) {
    // An APIService must be named for its API.
    if object.kind() != "APIService" {
        let message = "a second release would have one of this name too";
        findings.add(rules::NAME_COLLISION, object, place.at("metadata/name"), message);
    }
}
