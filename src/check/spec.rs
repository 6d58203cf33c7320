//! Rules on a spec: its own problems, and those of what it would generate.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Findings, names, objects,
    olm_install::{self, Part},
    operatorhub::{self, Submission},
    resource::Validator,
    rules, secrets, words,
};
use crate::{
    Spec, Target,
    input::Located,
    model::{Mode, Model, placeholder},
    object::{
        json::{Json, merge},
        pod::Pod,
        roles::PolicyRule,
    },
    render,
};

pub fn check(spec: &Spec, findings: &mut Findings) -> Result<()> {
    let (model, problems) = render::resolve_leniently(spec)?;
    for problem in &problems.errors {
        findings.add(
            rules::INVALID_SPEC,
            &Value::Null,
            problem.place.clone(),
            format!("{}. {}", problem.cause, problem.remedy),
        );
    }
    if problems.errors.is_empty()
        && let Err(error) = render::all(&model)
    {
        findings.add(rules::INVALID_SPEC, &Value::Null, model.place(""), format!("{error:#}"));
    }
    if problems.errors.is_empty() && spec.has_target(Target::Olm) {
        check_bundle_of(&model, findings)?;
    }
    let crds = model.crds.iter().map(|crd| Located { object: crd.definition.clone(), place: crd.place.clone() });
    let extras =
        model.objects.iter().map(|extra| Located { object: filled(&model, &extra.object), place: extra.place.clone() });
    objects::check(&crds.chain(extras).collect::<Vec<_>>(), findings);
    // A sample's faults are errors of the spec already.
    for crd in &model.crds {
        for sample in &crd.samples {
            objects::report_gap(&Validator::for_object(&crd.definition, sample), sample, &crd.place, findings);
        }
    }
    secrets::check_model(&model, findings);
    words::check_spec(&model, findings);
    check_pods(&model, findings);
    check_names(&model, findings);
    check_fixed_names(&model, findings);
    check_own_rules(&model, findings);
    Ok(())
}

fn check_bundle_of(model: &Model, findings: &mut Findings) -> Result<()> {
    let (spec, manifests) = (&model.spec, render::bundle::objects(model)?);
    let manifests = Vec::from_iter(&manifests);
    let place_of = |part| {
        let place = match part {
            Part::Deployment(index) => {
                model.workloads.iter().filter(|it| model.bundle().runs(it)).nth(index).map(|it| it.place.at("pod"))
            }
            Part::Manifest(index) => {
                let (kind, name) = (manifests[index].kind(), manifests[index].name());
                let mut of_kind = model.bundle().objects().filter(|extra| extra.object.kind() == kind);
                let extra = of_kind.find(|extra| render::bundle::fill_text(model, extra.object.name()) == name);
                extra.map(|extra| extra.place.clone())
            }
        };
        place.unwrap_or_else(|| model.place("workloads"))
    };
    olm_install::check(&manifests, place_of, findings);
    if findings.is_for_operatorhub {
        let (package, openshift_versions) = (Some(spec.name.as_str()), spec.listing.openshift_versions.as_deref());
        operatorhub::check(&Submission { manifests, package, openshift_versions }, &model.place("listing"), findings);
    }
    Ok(())
}

fn check_names(model: &Model, findings: &mut Findings) {
    let has_chart = model.spec.has_target(Target::Helm);
    for extra in &model.objects {
        let is_in_chart = has_chart && Target::Helm.holds(extra.target);
        names::check_in_spec(&extra.object, is_in_chart, |pointer| extra.place.at(pointer), findings);
    }
    for workload in &model.workloads {
        let (spec, mut pod_labels) = (&workload.spec, workload.spec.pod_labels.clone());
        pod_labels.extend(spec.selector.clone());
        // A name that the chart makes is short enough for every kind.
        let name = spec.object_name.as_ref().unwrap_or(&spec.name);
        let object = json!({
            "apiVersion": "apps/v1",
            "kind": workload.kind(),
            "metadata": {"name": name, "labels": spec.labels, "annotations": spec.annotations},
            "spec": {"template": {"metadata": {"labels": pod_labels}, "spec": spec.pod}},
        });
        let place_of = |pointer: &str| match pointer.strip_prefix("/spec/template/spec") {
            Some(within) => workload.place.at("pod").at(within),
            None => workload.place.clone(),
        };
        names::check_in_spec(&object, has_chart && workload.is_for(Target::Helm), place_of, findings);
    }
    for (index, hook) in model.hooks.iter().enumerate() {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": hook.name}, "spec": hook.pod});
        let place_of = |pointer: &str| model.place(format!("hooks/{index}/pod{}", pointer.trim_start_matches("/spec")));
        names::check_in_spec(&pod, has_chart, place_of, findings);
    }
}

/// A placeholder is text, whatever it stands for.
fn filled(model: &Model, part: &Value) -> Value {
    let mut copy = part.clone();
    model.fill_values(&mut copy);
    copy
}

fn check_pods(model: &Model, findings: &mut Findings) {
    for workload in &model.workloads {
        let mut body = json!({"selector": {"matchLabels": workload.spec.selector}, "template": {}});
        merge(&mut body, &workload.spec.spec);
        let object = json!({
            "apiVersion": "apps/v1",
            "kind": workload.kind(),
            "metadata": {"name": workload.spec.name, "annotations": workload.spec.annotations},
            "spec": body,
        });
        objects::check_workload(&object, &workload.place, findings);
        objects::check_resources_given(
            &object,
            Pod(&filled(model, &workload.spec.pod)),
            &workload.place.at("pod"),
            findings,
        );
    }
    for (index, hook) in model.hooks.iter().enumerate() {
        let job = json!({"kind": "Job", "metadata": {"name": hook.name}});
        objects::check_resources_given(
            &job,
            Pod(&filled(model, &hook.pod)),
            &model.place(format!("hooks/{index}/pod")),
            findings,
        );
    }
}

fn check_fixed_names(model: &Model, findings: &mut Findings) {
    // Such an operator is installed once.
    // A base chart is read as one release, which fixes its names.
    if model.modes == [Mode::AllNamespaces] || model.spec.chart.base.is_some() {
        return;
    }
    for extra in model.objects_for(Target::Helm) {
        if !extra.namespaced && !placeholder::occurs_in(extra.object.name()) {
            objects::report_fixed_name(&extra.object, &extra.place, findings);
        }
    }
}

fn check_own_rules(model: &Model, findings: &mut Findings) {
    let claims = [(Target::Helm, &model.modes), (Target::Olm, &model.bundle_modes), (Target::Manifests, &model.modes)];
    if claims.into_iter().all(|(target, modes)| !model.spec.has_target(target) || *modes == [Mode::OwnNamespace]) {
        return;
    }
    let workloads = || model.workloads.iter().map(|workload| &workload.spec);
    for crd in model.crds.iter().filter(|crd| crd.namespaced()) {
        let watches = |rules: &[crate::Rule]| {
            rules.iter().any(|rule| PolicyRule(&json!(rule)).allows("watch", crd.group(), crd.plural()))
        };
        let at_home = workloads().any(|workload| watches(&workload.own_rules));
        let elsewhere = workloads().any(|workload| watches(&workload.rules) || watches(&workload.cluster_rules));
        if at_home && !elsewhere {
            let message = "`watch` claims other namespaces, and only `ownRules` let the operator watch this kind";
            findings.add(rules::INSTALL_MODE, &crd.definition, model.place("watch"), message);
        }
    }
}
