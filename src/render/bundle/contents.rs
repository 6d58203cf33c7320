//! The model's objects as a bundle holds them: placeholders filled, since OLM has no templates.

use serde_json::{Value, json};

use super::{certificate, metrics};
use crate::{
    model,
    model::{Crd, Model, Workload, placeholder, placeholder::Part, resources},
    object::{
        certificate::INJECT_CA,
        common::Object,
        csv::Permission,
        json::{Json, merge, visit_texts},
        kinds::{RBAC_API, key},
        rbac,
    },
    problem::{Place, Problems},
    render::own_namespace::{self, names_namespace},
};

#[derive(Default)]
pub struct Contents {
    pub deployments: Vec<Value>,
    pub permissions: Vec<Value>,
    pub cluster_permissions: Vec<Value>,
    /// Without their versions, which can be megabytes.
    pub crds: Vec<Value>,
    pub objects: Vec<Value>,
    /// They join `objects`, unless the author has one of the same name.
    metrics_services: Vec<Value>,
}

pub fn deployment_name(model: &Model, workload: &Workload) -> String {
    let generated = format!("{}-{}", model.spec.name, workload.spec.name);
    workload.spec.object_name.as_ref().map_or(generated, |name| fill_text(model, name))
}

fn account(model: &Model, workload: &Workload) -> String {
    let generated = format!("{}-{}", model.spec.name, workload.spec.name);
    workload.given_account().map_or(generated, |name| fill_text(model, name))
}

/// The namespace's placeholder is dropped: [`fill`] reports that.
pub fn fill_text(model: &Model, text: &str) -> String {
    let fill = |part: Part| match part {
        Part::Text(text) | Part::Unknown(text) => text.to_owned(),
        Part::Release | Part::Fullname | Part::Clustername => model.spec.name.clone(),
        Part::Cut(cut) => cut.apply(&model.spec.name),
        Part::ServiceAccount(name) => model
            .workloads
            .iter()
            .find(|workload| workload.spec.name == name)
            .map(|workload| account(model, workload))
            .unwrap_or_default(),
        // `fill_values_in` has left no other but the namespace.
        _ => String::new(),
    };
    placeholder::parts(&model.fill_values_in(text)).into_iter().map(fill).collect()
}

pub fn fill(model: &Model, value: &mut Value, place: &Place, problems: &mut Problems) {
    model.fill_values(value);
    visit_texts(value, "", &mut |text, pointer| {
        if names_namespace(text) {
            let remedy = "Use it only in a container's env, args or command; or give an object `target: helm`; or set `targets: [helm]`.";
            problems.error(place.at(pointer), "a bundle does not know its namespace", remedy);
        }
        if placeholder::occurs_in(text) {
            *text = fill_text(model, text);
        }
    });
}

/// The key stays, with null, so that it keeps its place.
fn copy_without(object: &Value, left_out: &str) -> Value {
    object.entries().map(|(key, value)| (key, if key == left_out { Value::Null } else { value.clone() })).collect()
}

fn has_entry(permissions: &[Value], service_account: &str) -> bool {
    permissions.iter().any(|entry| Permission(entry).service_account() == service_account)
}

impl Contents {
    pub fn of(model: &Model, problems: &mut Problems) -> Self {
        let mut contents = Self::default();
        for workload in &model.bundle().workloads() {
            contents.add_workload(model, workload, problems);
        }
        for crd in &model.crds {
            contents.add_crd(model, crd, problems);
        }
        let mut extras: Vec<_> = model.bundle().objects().collect();
        let mut lifted = Value::from(super::lift::cluster_permissions(model, &mut extras));
        fill(model, &mut lifted, &model.place("objects"), problems);
        contents.cluster_permissions.extend(lifted.list().iter().cloned());
        for (index, account) in model.bundle().accounts().iter().enumerate() {
            let mut account = json!(account);
            fill(model, &mut account, &model.place(format!("accounts/{index}")), problems);
            contents.grant(account["name"].text(), &account["rules"], &account["clusterRules"]);
        }
        contents.permissions.retain(|entry| {
            let entry = Permission(entry);
            !entry.rules().is_empty() || !has_entry(&contents.cluster_permissions, entry.service_account())
        });
        for extra in extras {
            contents.add_object(model, extra, problems);
        }
        for service in std::mem::take(&mut contents.metrics_services) {
            if !contents.objects.iter().any(|given| given.kind() == "Service" && given.name() == service.name()) {
                contents.objects.push(service);
            }
        }
        contents
    }

    fn add_crd(&mut self, model: &Model, crd: &Crd, problems: &mut Problems) {
        let mut definition = copy_without(&crd.definition, "spec");
        definition["spec"] = copy_without(&crd.definition["spec"], "versions");
        let metadata = &mut definition["metadata"];
        merge(metadata, &json!({"labels": {key::PACKAGE: model.spec.name}}));
        if let Some(annotations) = metadata.get_mut("annotations")
            && !model.bundle_webhooks.is_empty()
        {
            // The certificate is OLM's.
            annotations.take_key(INJECT_CA);
        }
        fill(model, metadata, &crd.place.at("metadata"), problems);
        let spec = &mut definition["spec"];
        if model.bundle_converts(crd) {
            spec.take_key("conversion");
        } else if let Some(conversion) = spec.get_mut("conversion") {
            fill(model, conversion, &crd.place.at("spec/conversion"), problems);
        }
        self.crds.push(definition);
    }

    fn add_object(&mut self, model: &Model, extra: &model::Object, problems: &mut Problems) {
        let mut object = extra.object.clone();
        super::lift::drop_subjects_namespace(model, &mut object);
        fill(model, &mut object, &extra.place, problems);
        let is_declared = object.kind() == "ServiceAccount"
            && (has_entry(&self.permissions, object.name()) || has_entry(&self.cluster_permissions, object.name()));
        if !is_declared {
            self.objects.push(object);
        } else if !Object(&object).annotations().is_blank() || !object["imagePullSecrets"].is_blank() {
            let cause = "OLM creates a workload's ServiceAccount itself, without these annotations and pull secrets";
            problems.error(extra.place.clone(), cause, "Give this object `target: helm`.");
        }
    }

    /// OLM creates only the ServiceAccounts that have an entry, so one without rules gets an empty one.
    fn grant(&mut self, account: &str, rules: &Value, cluster_rules: &Value) {
        if !rules.is_blank() || !has_entry(&self.permissions, account) {
            self.permissions.push(json!({"serviceAccountName": account, "rules": rules}));
        }
        if !cluster_rules.is_blank() {
            self.cluster_permissions.push(json!({"serviceAccountName": account, "rules": cluster_rules}));
        }
    }

    fn add_workload(&mut self, model: &Model, workload: &Workload, problems: &mut Problems) {
        let (spec, name, account) = (&workload.spec, deployment_name(model, workload), account(model, workload));
        let mut pod = workload.pod_watching(
            json!({"valueFrom": {"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}}),
        );
        if model.bundle_webhooks.iter().any(|webhook| webhook.workload == spec.name) {
            certificate::use_olms(model, &mut pod, &name);
        }
        resources::fill_limits(&mut pod);
        for list in resources::CONTAINER_LISTS {
            pod.list_mut(list).iter_mut().for_each(own_namespace::pass_by_variable);
        }
        let selector = model.selector(workload, &model.spec.name);
        let mut parts = json!({
            "pod": pod, "spec": spec.spec, "selector": selector, "labels": spec.labels, "podLabels": spec.pod_labels,
            "podAnnotations": spec.pod_annotations, "rules": spec.rules, "ownRules": spec.own_rules,
            "clusterRules": spec.cluster_rules, "objectName": spec.object_name,
        });
        fill(model, &mut parts, &workload.place, problems);
        let selector = parts["selector"].clone();
        merge(&mut parts["pod"], &json!({"serviceAccountName": account}));
        merge(&mut parts["podLabels"], &selector);
        merge(&mut parts["labels"], &selector);
        let metadata = json!({"labels": parts["podLabels"], "annotations": parts["podAnnotations"]}).without_blanks();
        let mut deployment =
            json!({"replicas": workload.replicas(), "selector": {"matchLabels": selector}}).without_blanks();
        merge(&mut deployment, &parts["spec"]);
        deployment["template"] = json!({"metadata": metadata, "spec": parts["pod"]});
        self.deployments.push(json!({"name": name, "label": parts["labels"], "spec": deployment}));
        self.metrics_services.extend(metrics::service(model, workload, &selector));
        self.grant(&account, &parts["rules"], &parts["clusterRules"]);
        // As `permissions`, these would reach every watched namespace.
        if !spec.own_rules.is_empty() {
            let role = format!("{name}-own");
            self.objects.push(
                json!({"apiVersion": RBAC_API, "kind": "Role", "metadata": {"name": role}, "rules": parts["ownRules"]}),
            );
            self.objects.push(rbac::binding("Role", &role, &account, None));
        }
    }
}
