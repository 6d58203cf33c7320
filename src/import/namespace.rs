//! Manifests name the namespace that they were written for. Where that is a reference, it becomes the release's.

use std::collections::BTreeMap;

use regex::{NoExpand, Regex};
use serde_json::Value;

use crate::{
    model::placeholder::NAMESPACE,
    object::{
        json::{Json, visit_texts},
        kinds, rbac,
    },
};

/// Where the workloads run, or else where most bindings expect their accounts.
pub fn home(objects: &[Value]) -> Option<String> {
    let most_common = |names: Vec<&str>| {
        let mut counts = BTreeMap::<_, usize>::new();
        names.iter().filter(|name| !name.is_empty()).for_each(|name| *counts.entry(*name).or_default() += 1);
        names
            .iter()
            .rev()
            .filter(|name| !name.is_empty())
            .max_by_key(|name| counts[*name])
            .map(|name| (*name).to_owned())
    };
    let workloads = || objects.iter().filter(|object| kinds::WORKLOADS.contains(&object.kind()));
    let accounts: Vec<_> =
        workloads().map(|workload| kinds::service_account_of(&workload["spec"]["template"]["spec"])).collect();
    let subjects = objects.iter().flat_map(|binding| {
        binding["subjects"].list().iter().filter_map(move |subject| rbac::account_of(subject, binding))
    });
    most_common(workloads().map(|workload| workload["metadata"]["namespace"].text()).collect())
        .or(most_common(subjects.filter(|(_, name)| accounts.contains(name)).map(|(namespace, _)| namespace).collect()))
}

/// Says whether it changed more than the object's own namespace.
pub fn rewrite(object: &mut Value, home: &str) -> bool {
    // Kubernetes has this Role in kube-system alone, wherever the operator is.
    let stays = object["roleRef"]["name"] == "extension-apiserver-authentication-reader";
    if object["metadata"]["namespace"] == home && !stays {
        object["metadata"].take_key("namespace");
    }
    let original = object.clone();
    let name = regex::escape(home);
    let within = [
        (format!(r"\.{name}\.svc\b"), format!(".{NAMESPACE}.svc")),
        (format!("system:serviceaccount:{name}:"), format!("system:serviceaccount:{NAMESPACE}:")),
    ];
    let within: Vec<_> = within
        .into_iter()
        .filter_map(|(pattern, replacement)| Some((Regex::new(&pattern).ok()?, replacement)))
        .collect();
    let parts: &[&str] = if object.kind() == kinds::CRD { &["/metadata", "/spec/conversion"] } else { &[""] };
    for part in parts {
        let Some(value) = object.pointer_mut(part) else { continue };
        visit_texts(value, part, &mut |text, pointer| {
            let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
            let beside = |steps: &str| original.pointer(&format!("{parent}/{steps}")).map_or("", Json::text);
            let previous = field
                .parse::<usize>()
                .ok()
                .and_then(|index| index.checked_sub(1))
                .map_or("", |index| beside(&index.to_string()));
            let is_flag = |flag: &str| flag.starts_with('-') && flag.to_lowercase().ends_with("namespace");
            let selects_by_name = || {
                parent
                    .strip_suffix("/values")
                    .and_then(|term| original.pointer(term))
                    .is_some_and(|term| term["key"] == "kubernetes.io/metadata.name")
            };
            let is_reference = (field == "namespace" && pointer != "/metadata/namespace" && !parent.ends_with("abels"))
                || field == "kubernetes.io~1metadata.name"
                || parent.ends_with("/matchNames")
                || (field == "value" && beside("name").to_uppercase().ends_with("NAMESPACE"))
                || is_flag(previous)
                || selects_by_name();
            if text == home && is_reference {
                *text = NAMESPACE.into();
            } else if let Some(flag) = text.strip_suffix(&format!("={home}")).filter(|flag| is_flag(flag)) {
                *text = format!("{flag}={NAMESPACE}");
            } else if let Some(name) =
                text.strip_prefix(&format!("{home}/")).filter(|_| field.contains("inject-ca-from"))
            {
                *text = format!("{NAMESPACE}/{name}");
            } else if *text == format!("system:serviceaccounts:{home}") {
                *text = format!("system:serviceaccounts:{NAMESPACE}");
            } else if let Some(service) =
                text.strip_suffix(&format!(".{home}")).filter(|_| parent.ends_with("/dnsNames"))
            {
                *text = format!("{service}.{NAMESPACE}");
            } else {
                within.iter().for_each(|(pattern, replacement)| {
                    *text = pattern.replace_all(text, NoExpand(replacement)).into_owned()
                });
            }
        });
    }
    keep_exemption(object, &original, home);
    *object != original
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

/// Whether settings that only a program reads still hold the namespace's name, as a word.
pub fn is_mentioned(object: &Value, home: &str) -> bool {
    let containers = kinds::pod_template(object).into_iter().flat_map(|template| kinds::containers(&template["spec"]));
    let settings = containers.flat_map(|container| {
        let variables = container["env"].list().iter().map(|entry| entry["value"].text());
        container["args"].texts().chain(variables)
    });
    let data =
        ["data", "stringData"].into_iter().flat_map(|field| object[field].entries()).map(|(_, text)| text.text());
    let mut words = settings.chain(data).flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-'));
    words.any(|word| word == home)
}
