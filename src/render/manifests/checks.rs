//! What plain manifests cannot express, and what their author must know of them.

use serde_json::{Value, json};

use super::{extras, release::Release, webhooks};
use crate::{
    model::{CERTIFICATE_FOLDER, Mode, Model, placeholder, placeholder::Part},
    object::{common, json::Json, manifests::RESOURCES, names},
    problem::{Place, Problems},
    render::settings,
    spec::Target,
};

pub fn check_expressible(model: &Model, problems: &mut Problems) {
    let release = Release::of(model);
    check_settings(model, problems);
    for (part, place) in parts(&release) {
        for name in release.defaults.missing_in(&part) {
            let remedy = "Give it in `manifests.values`. If it is secret, read it from a Secret in `objects`, which \
                          whoever installs then creates.";
            problems.error(
                place.clone(),
                format!("plain manifests cannot ask for the required value `{name}`"),
                remedy,
            );
        }
        for absent in model.workloads.iter().filter(|workload| !workload.is_for(Target::Manifests)) {
            if placeholder::parts_within(&part).contains(&Part::ServiceAccount(&absent.spec.name)) {
                let cause = format!("this names the account of `{}`, which is not in the manifests", absent.spec.name);
                problems.error(place.clone(), cause, "Give both the same `target`.");
            }
        }
    }
    for workload in model.workloads.iter().filter(|workload| !webhooks::served_by(&release, workload).is_empty()) {
        // Otherwise the chart reports it.
        let is_unreported = !(model.spec.has_target(Target::Helm) && model.serves_webhooks(workload));
        if is_unreported && workload.main_container().is_some_and(|main| main.mounts(CERTIFICATE_FOLDER)) {
            let place = workload.place.at(format!("pod/containers/{}/volumeMounts", workload.main));
            problems.error(place, "cert-manager's certificate is mounted there", "Remove this mount and its volume.");
        }
    }
    for omission in extras::omissions(&release) {
        problems.warn(omission.place, format!("the manifests leave out {}", omission.what), omission.remedy);
    }
    if let Some(extra) = extras::kept(&release).into_iter().find(|extra| release.is_of_own_kind(&extra.object)) {
        let cause = format!("kubectl cannot apply {} with its CRD, so it is in {RESOURCES}", extra.object.kind());
        problems.warn(
            extra.place.clone(),
            cause,
            "Tell your users to apply that file second; install.yaml says it too.",
        );
    }
}

fn check_settings(model: &Model, problems: &mut Problems) {
    let given = &model.spec.manifests;
    if let Some(namespace) = given.namespace.as_ref().filter(|namespace| !names::is_dns_label(namespace)) {
        let remedy = "Use up to 63 lower-case letters, digits and dashes.";
        problems.error(model.place("manifests/namespace"), format!("`{namespace}` is not a namespace's name"), remedy);
    }
    if given.watch_all && !model.modes.contains(&Mode::AllNamespaces) {
        let cause = "`watch` does not say that the operator can watch every namespace";
        problems.error(model.place("manifests/watchAll"), cause, "Set `watch.all`, or remove this.");
    }
    settings::check(model, Target::Manifests, problems);
}

/// Each part of the manifests that can hold placeholders.
fn parts(release: &Release) -> Vec<(Value, Place)> {
    let (model, defaults) = (release.model, release.defaults);
    let mut parts = vec![(json!(defaults.accounts()), model.place("accounts"))];
    parts.extend(extras::kept(release).into_iter().map(|extra| (extra.object.clone(), extra.place.clone())));
    for workload in model.workloads.iter().filter(|workload| defaults.runs(workload)) {
        parts.push((json!(defaults.switched(workload).spec), workload.place.clone()));
    }
    parts.extend(model.manifests_webhooks.iter().map(|webhook| (webhook.fields.clone(), webhook.place.clone())));
    for crd in &model.crds {
        parts.push((common::Object(&crd.definition).metadata().clone(), crd.place.at("metadata")));
        if webhooks::converter(release, crd).is_none() {
            parts.push((crd.view().conversion().0.clone(), crd.place.at("spec/conversion")));
        }
    }
    parts
}
