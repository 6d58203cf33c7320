//! `kustomization.yaml`. kustomize's `namespace` moves objects, and the references that it knows. This file makes the
//! other mentions of the namespace follow, and names any that cannot.

use serde_json::{Value, json};

use super::release::{Release, visit_templated};
use crate::{
    model::{
        placeholder,
        placeholder::{NAMESPACE, Part},
    },
    object::{
        json::{Json, dotted, unescape_step, visit_texts},
        kinds,
        pod::Pod,
        roles::Subject,
    },
    render::own_namespace::{self, names_namespace},
};

pub struct Kustomization {
    pub notes: Vec<String>,
    pub document: Value,
}

/// `objects` still hold the namespace's placeholder.
pub fn build(release: &Release, files: &[&str], objects: &[Value]) -> Kustomization {
    let is_account = |object: &&Value| object.kind() == "ServiceAccount";
    let accounts: Vec<_> = objects.iter().filter(is_account).map(|account| release.fill_text(account.name())).collect();
    let (mut patches, mut targets, mut stuck) = (Vec::new(), Vec::new(), Vec::new());
    for object in objects {
        let (mut object, name) = (object.clone(), release.fill_text(object.name()));
        let (select, about) = (json!({"kind": object.kind(), "name": name}), format!("{} {name}", object.kind()));
        match kinds::namespace_of(&object) {
            Some(NAMESPACE) => patches.extend(patch_containers(release, &mut object, &select)),
            Some(other) => stuck.push(format!("{about} must stay in {}", release.fill_text(other))),
            None => {}
        }
        for (pointer, text) in mentions(release, &mut object, &accounts) {
            match replacement_options(release, &text) {
                Some(options) => targets.push(
                    json!({"select": select, "fieldPaths": [field_path(&pointer)], "options": options})
                        .without_blanks(),
                ),
                None => stuck.push(format!("{about} names the namespace in {}", dotted(&pointer))),
            }
        }
    }
    let mut notes = vec!["For another namespace, set `namespace` here or in an overlay.".to_owned()];
    let mut replacements = Vec::new();
    if let Some(operator) = release.model.workloads.first().filter(|_| !targets.is_empty()) {
        let name = release.fill_text(&release.workload_name(operator));
        let source = json!({"kind": operator.kind(), "name": name, "fieldPath": "metadata.namespace"});
        replacements.push(json!({"source": source, "targets": targets}));
        notes.push("An overlay that sets it needs a copy of `replacements`, since these run before it.".to_owned());
    }
    notes.extend(stuck.into_iter().map(|what| format!("Then patch this yourself: {what}.")));
    let document = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": files,
        "patches": patches,
        "replacements": replacements,
    });
    Kustomization { notes, document: document.without_blanks() }
}

/// Has the containers ask Kubernetes for their namespace, which holds under any overlay. Gives the patch that does so.
fn patch_containers(release: &Release, object: &mut Value, select: &Value) -> Option<Value> {
    let template = kinds::pod_template_pointer(object)?;
    let pod = kinds::pod_mut(object)?;
    let (original, mut operations) = (pod.clone(), Vec::new());
    for (pointer, before) in Pod(&original).located_containers() {
        let (before, after) = (before.0, pod.pointer_mut(&format!("/{pointer}"))?);
        own_namespace::pass_by_variable(after);
        for field in ["env", "command", "args"] {
            let (old, path) = (before[field].list(), format!("{template}/spec/{pointer}/{field}"));
            let (added, kept) = after[field].list().split_at(after[field].list().len().saturating_sub(old.len()));
            for (index, (_, new)) in old.iter().zip(kept).enumerate().filter(|(_, (old, new))| old != new) {
                operations.push(json!({"op": "replace", "path": format!("{path}/{index}"), "value": new}));
            }
            match added {
                [] => {}
                _ if old.is_empty() => operations.push(json!({"op": "add", "path": path, "value": added})),
                [first, ..] => operations.push(json!({"op": "add", "path": format!("{path}/0"), "value": first})),
            }
        }
    }
    let mut operations = Some(Value::from(operations)).filter(|operations| !operations.is_blank())?;
    visit_texts(&mut operations, "", &mut |text, _| *text = release.fill_text(text));
    // One operation a line, in JSON, which is YAML too.
    let lines: String = operations.list().iter().map(|operation| format!("- {operation}\n")).collect();
    Some(json!({"target": select, "patch": lines}))
}

/// The pointer and the text of each mention of the namespace that kustomize would leave, and that matters.
fn mentions(release: &Release, object: &mut Value, accounts: &[String]) -> Vec<(String, String)> {
    let mut found = Vec::new();
    visit_templated(object, &mut |text, pointer| {
        if names_namespace(text) {
            found.push((pointer.to_owned(), text.clone()));
        }
    });
    let is_shipped_subject = |pointer: &str| {
        let subject = pointer.strip_suffix("/namespace").filter(|parent| parent.starts_with("/subjects/"));
        let subject = subject.and_then(|parent| object.pointer(parent)).map(Subject);
        subject.is_some_and(|subject| accounts.contains(&release.fill_text(subject.name())))
    };
    found.retain(|(pointer, _)| {
        // A name that holds the old namespace still works.
        !["/metadata/namespace", "/metadata/name", "/roleRef/name", "/spec/service/namespace"]
            .contains(&pointer.as_str())
            && !pointer.ends_with("/clientConfig/service/namespace")
            && !is_shipped_subject(pointer)
    });
    found
}

/// How a replacement finds the namespace in a text: as all of it, or as one of the parts that a delimiter gives.
fn replacement_options(release: &Release, text: &str) -> Option<Value> {
    let parts = placeholder::parts(text);
    let sides = parts.split(|part| *part == Part::Namespace);
    let sides = sides.map(|side| side.iter().map(|part| release.fill_text(&part.source())).collect::<String>());
    let [before, after] = <[String; 2]>::try_from(sides.collect::<Vec<_>>()).ok()?;
    let delimiter = match (before.chars().next_back(), after.chars().next()) {
        (None, None) => return Some(Value::Null),
        (Some(one), Some(other)) if one != other => return None,
        (Some(delimiter), _) | (_, Some(delimiter)) => delimiter,
    };
    // Such a character can be part of a namespace's name.
    if delimiter.is_ascii_alphanumeric() || delimiter == '-' {
        return None;
    }
    Some(json!({"delimiter": delimiter, "index": before.matches(delimiter).count()}))
}

/// A JSON pointer as kustomize writes it.
fn field_path(pointer: &str) -> String {
    let step = |step: String| if step.contains('.') { format!("[{step}]") } else { step };
    pointer.split('/').skip(1).map(unescape_step).map(step).collect::<Vec<_>>().join(".")
}
