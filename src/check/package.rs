//! Runs the rules that fit each kind of input.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    Findings, bundle, change,
    change::Impact,
    names, objects,
    olm_install::{self, Part},
    operatorhub::{self, Submission},
    resource::Validator,
    rules, secrets,
    upgrade::{ChartInterface, Surface},
    words,
};
use crate::{
    Spec, Target,
    input::{Bundle, Located},
    model::{Mode, Model, placeholder},
    object::{chart::ChartMetadata, csv::Csv, json::Json, kinds, manifests, olm, pod::Pod, roles::PolicyRule},
    problem::Place,
    render,
};

/// What is checked, read and rendered already.
pub enum Package {
    Spec(Box<Spec>),
    Manifests(Vec<Located>),
    Chart(RenderedChart),
    Bundle(Bundle),
}

pub struct RenderedChart {
    /// `Chart.yaml`.
    pub metadata: Value,
    /// Those of an install, and then those that only an upgrade has.
    pub templated: Vec<Located>,
    pub folder_crds: Vec<Located>,
    /// The objects of a release in another namespace, with the longest name if the chart takes that.
    pub other_release: Vec<Value>,
    pub record_size: usize,
    pub interface: ChartInterface,
    pub place: Place,
}

impl Package {
    pub fn check(&self, findings: &mut Findings) -> Result<()> {
        match self {
            Self::Spec(spec) => check_spec(spec, findings)?,
            Self::Bundle(bundle) => bundle::check(bundle, findings)?,
            Self::Manifests(all) => {
                objects::check(all, findings);
                objects::check_sizes(all, findings);
                objects::check_watch(all, findings);
                all.iter().for_each(|it| names::check(&it.object, &it.place, findings));
            }
            Self::Chart(chart) => {
                let all = [&chart.folder_crds[..], &chart.templated].concat();
                objects::check(&all, findings);
                objects::check_sizes(&all, findings);
                objects::check_watch(&all, findings);
                all.iter().for_each(|it| names::check(&it.object, &it.place, findings));
                names::check_longest(&chart.templated, &chart.other_release, findings);
                objects::check_chart(&chart.templated, &chart.folder_crds, &chart.other_release, findings);
                if chart.record_size > render::chart::RECORD_LIMIT {
                    findings.add(
                        rules::SIZE_LIMIT,
                        &Value::Null,
                        chart.place.clone(),
                        format!(
                            "Helm's record would take {} bytes, and a Secret holds {}",
                            chart.record_size,
                            render::chart::RECORD_LIMIT
                        ),
                    );
                }
            }
        }
        Ok(())
    }

    /// Its name and version, where it has them.
    pub fn identity(&self) -> (Option<&str>, Option<&str>) {
        match self {
            Self::Spec(spec) => (Some(&spec.name), Some(&spec.version)),
            Self::Bundle(bundle) => (bundle.annotation("package"), Csv(bundle.csv()).version()),
            Self::Manifests(objects) => {
                objects.first().and_then(|first| manifests::identity(first.place.text())).unzip()
            }
            Self::Chart(chart) => {
                (Some(ChartMetadata(&chart.metadata).name()), ChartMetadata(&chart.metadata).version())
            }
        }
    }

    /// `None` for a spec, which can be any.
    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Spec(_) => None,
            Self::Manifests(_) => Some(Target::Manifests),
            Self::Chart(_) => Some(Target::Helm),
            Self::Bundle(_) => Some(Target::Olm),
        }
    }

    pub fn has_bundle(&self) -> bool {
        matches!(self, Self::Bundle(_)) || matches!(self, Self::Spec(spec) if spec.has_target(Target::Olm))
    }

    /// What it promises to those who upgrade, beside its CRDs.
    pub fn surface(&self) -> Result<Surface> {
        Ok(match self {
            Self::Spec(spec) => Surface::of_model(&render::resolve(spec)?)?,
            Self::Manifests(objects) => Surface::of_objects(objects),
            Self::Chart(chart) => {
                Surface::of_objects(&chart.templated).with_chart(chart.interface.clone(), &chart.place)
            }
            Self::Bundle(bundle) => Surface::of_bundle(bundle),
        })
    }

    /// As they are installed: a spec and a bundle declare a conversion webhook outside the CRD.
    fn crds(&self) -> Result<Vec<Located>> {
        let objects = match self {
            Self::Spec(spec) => crds_of_spec(spec)?,
            Self::Bundle(bundle) => {
                let installed = |Located { object, place }: &Located| Located {
                    object: olm::installed_crd(bundle.csv(), object, None),
                    place: place.clone(),
                };
                bundle.objects.iter().map(installed).collect()
            }
            Self::Manifests(objects) => objects.clone(),
            Self::Chart(chart) => [&chart.folder_crds[..], &chart.templated].concat(),
        };
        Ok(objects.into_iter().filter(|located| located.object.kind() == kinds::CRD).collect())
    }

    pub fn compare_crds(&self, earlier: &Self, findings: &mut Findings) -> Result<()> {
        let crds = self.crds()?;
        if let Self::Spec(spec) = earlier {
            refuse_lost_crds(spec)?;
        }
        for old in earlier.crds()? {
            let Some(new) = crds.iter().find(|new| new.object.name() == old.object.name()) else {
                findings.add(rules::BREAKING_CHANGE, &old.object, old.place, "the CRD is removed");
                continue;
            };
            for change in
                change::compare(&old.object, &new.object).into_iter().filter(|change| change.impact > Impact::Harmless)
            {
                findings.add(rules::BREAKING_CHANGE, &new.object, new.place.clone(), change.to_string());
            }
        }
        Ok(())
    }
}

/// Nothing else reports the problems of an earlier spec, and a CRD that cannot be read would pass as unchanged.
fn refuse_lost_crds(earlier: &Spec) -> Result<()> {
    let (model, problems) = Model::from_spec(earlier)?;
    if model.crds.len() < earlier.crds.len() {
        problems.finish().context("cannot read the CRDs of the earlier spec")?;
    }
    Ok(())
}

fn crds_of_spec(spec: &Spec) -> Result<Vec<Located>> {
    let (model, _) = Model::from_spec(spec)?;
    let converted: Vec<_> =
        model.webhooks.iter().chain(&model.bundle_webhooks).flat_map(|webhook| &webhook.crds).collect();
    let mut crds = Vec::new();
    for crd in &model.crds {
        let mut object = crd.definition.clone();
        if converted.iter().any(|name| *name == crd.name()) {
            object["spec"]["conversion"] = json!({"strategy": "Webhook"});
        }
        crds.push(Located { object, place: crd.place.clone() });
    }
    Ok(crds)
}

fn check_spec(spec: &Spec, findings: &mut Findings) -> Result<()> {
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
        crate::object::json::merge(&mut body, &workload.spec.spec);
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
        // An APIService must be named for its API.
        if !extra.namespaced && !placeholder::occurs_in(extra.object.name()) && extra.object.kind() != "APIService" {
            let message = "a second release would have one of this name too";
            findings.add(rules::NAME_COLLISION, &extra.object, extra.place.at("metadata/name"), message);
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
