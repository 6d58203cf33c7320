//! Manifests name the namespace that they were written for. Where that is a reference, it becomes the release's.

use std::collections::{BTreeMap, BTreeSet};

use regex::{NoExpand, Regex};
use serde_json::Value;

use crate::{
    model::{placeholder, placeholder::NAMESPACE},
    object::{
        common::{Object, take_namespace},
        json::{Json, visit_texts},
        kinds,
        pod::{Pod, Variable, Workload},
        roles::{Accounts, Binding},
    },
};

/// Where the workloads run, or else where most bindings expect their ServiceAccounts.
pub fn home(objects: &[Value]) -> Option<String> {
    let workloads = || objects.iter().filter(|object| kinds::WORKLOADS.contains(&object.kind()));
    if let Some(namespace) = most_common(workloads().filter_map(|workload| Object(workload).namespace()).collect()) {
        return Some(namespace);
    }
    let service_accounts: BTreeSet<_> =
        workloads().map(|workload| Workload(workload).pod().service_account()).collect();
    let (mut expected, mut of_groups) = (Vec::new(), Vec::new());
    for binding in objects {
        for subject in Binding(binding).subjects() {
            match subject.accounts() {
                Some(Accounts::One { namespace, name }) if service_accounts.contains(&name) => {
                    expected.extend(namespace.or(Object(binding).namespace()));
                }
                Some(Accounts::AllIn(namespace)) => of_groups.push(namespace),
                _ => {}
            }
        }
    }
    most_common(expected).or(most_common(of_groups))
}

/// The first of them, if several are as common.
fn most_common(names: Vec<&str>) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for name in &names {
        *counts.entry(*name).or_default() += 1;
    }
    names.into_iter().rev().max_by_key(|name| counts[name]).map(str::to_owned)
}

/// What follows a Service's name in its host name.
pub fn service_host(home: &str) -> Regex {
    Regex::new(&format!(r"\.{}\.svc\b", regex::escape(home))).expect("the name is escaped")
}

/// Says whether it changed more than the object's own namespace. `host` is the [`service_host`] of `home`.
pub fn rewrite(object: &mut Value, home: &str, host: &Regex) -> bool {
    // Kubernetes has this Role in kube-system alone, wherever the operator is.
    let is_pinned = Binding(object).role_name() == "extension-apiserver-authentication-reader";
    if Object(object).namespace() == Some(home) && !is_pinned {
        take_namespace(object);
    }
    let original = object.clone();
    for part in placeholder::places_in(object) {
        let Some(value) = object.pointer_mut(part) else { continue };
        visit_texts(value, part, &mut |text, pointer| {
            *text = whole_reference(text, pointer, &original, home).unwrap_or_else(|| {
                host.replace_all(text, NoExpand(&format!(".{NAMESPACE}.svc")))
                    .replace(&format!("system:serviceaccount:{home}:"), &format!("system:serviceaccount:{NAMESPACE}:"))
            });
        });
    }
    keep_exemption(object, &original, home);
    *object != original
}

/// The text with the release's namespace, if all of it is one reference to `home`.
fn whole_reference(text: &str, pointer: &str, object: &Value, home: &str) -> Option<String> {
    let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
    if text == home && names_a_namespace(object, pointer) {
        return Some(NAMESPACE.into());
    }
    if let Some(flag) = text.strip_suffix(&format!("={home}")).filter(|flag| is_namespace_flag(flag)) {
        return Some(format!("{flag}={NAMESPACE}"));
    }
    if let Some(name) = text.strip_prefix(&format!("{home}/")).filter(|_| field.contains("inject-ca-from")) {
        return Some(format!("{NAMESPACE}/{name}"));
    }
    if text == format!("system:serviceaccounts:{home}") {
        return Some(format!("system:serviceaccounts:{NAMESPACE}"));
    }
    let service = text.strip_suffix(&format!(".{home}")).filter(|_| parent.ends_with("/dnsNames"))?;
    Some(format!("{service}.{NAMESPACE}"))
}

fn is_namespace_flag(flag: &str) -> bool {
    flag.starts_with('-') && flag.to_lowercase().ends_with("namespace")
}

/// Whether the text at this pointer is the name of a namespace, going by its field and its neighbours.
fn names_a_namespace(object: &Value, pointer: &str) -> bool {
    let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
    let beside = |step: &str| object.pointer(&format!("{parent}/{step}"))?.as_str();
    let previous = field.parse::<usize>().ok().and_then(|index| beside(&index.checked_sub(1)?.to_string()));
    let term = parent.strip_suffix("/values").and_then(|term| object.pointer(term));
    (field == "namespace" && pointer != "/metadata/namespace" && !parent.ends_with("abels"))
        || field == "kubernetes.io~1metadata.name"
        || parent.ends_with("/matchNames")
        || (field == "value" && beside("name").is_some_and(|name| name.to_uppercase().ends_with("NAMESPACE")))
        || previous.is_some_and(is_namespace_flag)
        || term.is_some_and(|term| term["key"] == "kubernetes.io/metadata.name")
}

/// A webhook that spares Kubernetes's own namespace must go on sparing it, wherever the operator moves.
fn keep_exemption(object: &mut Value, original: &Value, home: &str) {
    for (webhook, before) in object.list_mut("webhooks").iter_mut().zip(original["webhooks"].list()) {
        let Some(selector) = webhook.get_mut("namespaceSelector").filter(|_| home.starts_with("kube-")) else {
            continue;
        };
        let terms = before["namespaceSelector"]["matchExpressions"].list();
        for (term, before) in selector.list_mut("matchExpressions").iter_mut().zip(terms) {
            if term["operator"] == "NotIn" && term != before {
                term.push_to("values", home.into());
            }
        }
    }
}

/// Whether settings that only the operator reads still hold the namespace's name, as a word.
pub fn is_mentioned(object: &Value, home: &str) -> bool {
    let containers = Pod::of(object).into_iter().flat_map(Pod::all_containers);
    let settings = containers.flat_map(|container| {
        let variables = container.env().into_iter().filter_map(Variable::value);
        container.args().into_iter().chain(variables)
    });
    let data = kinds::SECRET_FIELDS.into_iter().flat_map(|field| object[field].entries()).map(|(_, text)| text.text());
    let mut words = settings.chain(data).flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-'));
    words.any(|word| word == home)
}
