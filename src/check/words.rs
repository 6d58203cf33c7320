//! Finds where a spec and a ClusterServiceVersion keep their rules and their fields of Kubernetes, to check the words.

use serde_json::{Value, json};

use super::{Findings, choices, permissions::Known};
use crate::{
    input::{Bundle, Located},
    model::Model,
    object::{
        csv::Csv,
        json::{Json, visit_texts},
        olm,
    },
    problem::Place,
};

pub fn check_objects(objects: &[Located], findings: &mut Findings) {
    let known = Known::with_crds(objects.iter().map(|located| &located.object));
    for Located { object, place } in objects {
        known.check_object(object, place, findings);
        choices::check_object(object, place, findings);
    }
}

pub fn check_csv(bundle: &Bundle, findings: &mut Findings) {
    let known = Known::with_crds(bundle.objects.iter().map(|located| &located.object));
    let Located { object: csv, place } = &bundle.objects[0];
    let (view, install) = (Csv(csv), place.at("spec/install/spec"));
    for (field, entries) in [("permissions", view.permissions()), ("clusterPermissions", view.cluster_permissions())] {
        for (index, entry) in entries.into_iter().enumerate() {
            known.check(&entry.0["rules"], csv, &install.at(format!("{field}/{index}/rules")), findings);
        }
    }
    for (index, deployment) in olm::deployments(csv, None).iter().enumerate() {
        choices::check(deployment, deployment.kind(), csv, &install.at(format!("deployments/{index}")), findings);
    }
    for (index, webhook) in view.webhooks().into_iter().enumerate() {
        check_webhook(&known, webhook.0, csv, &place.at(format!("spec/webhookdefinitions/{index}")), findings);
    }
}

/// As the author wrote them, since the model moves rules from one list to another.
pub fn check_spec(model: &Model, findings: &mut Findings) {
    let (spec, known) = (&model.spec, Known::with_crds(model.crds.iter().map(|crd| &crd.definition)));
    for role in model.workloads.iter().flat_map(|workload| &workload.roles) {
        known.check_object(&role.object, &role.place, findings);
    }
    let lists = [
        ("workloads", json!(spec.workloads)),
        ("hooks", json!(spec.hooks)),
        ("accounts", json!(spec.accounts)),
        ("webhooks", json!(spec.webhooks)),
    ];
    for (list, entries) in &lists {
        for (index, entry) in entries.list().iter().enumerate() {
            let place = model.place(format!("{list}/{index}"));
            let metadata = json!({"name": entry["name"], "annotations": entry["annotations"]});
            let owner = json!({"kind": entry["kind"], "metadata": metadata});
            for field in ["rules", "ownRules", "clusterRules"] {
                known.check(&entry[field], &owner, &place.at(field), findings);
            }
            let parts = [("pod", "spec"), ("spec", "spec"), ("options", "webhooks"), ("rules", "webhooks/rules")];
            for (field, path) in parts {
                // Text by text, so that each stays at its place.
                let mut part = entry[field].clone();
                visit_texts(&mut part, "", &mut |text, _| *text = model.fill_values_in(text));
                choices::check(&part, path, &owner, &place.at(field), findings);
            }
        }
    }
}

fn check_webhook(known: &Known, webhook: &Value, owner: &Value, place: &Place, findings: &mut Findings) {
    known.check(&webhook["rules"], owner, &place.at("rules"), findings);
    choices::check(webhook, "webhooks", owner, place, findings);
}
