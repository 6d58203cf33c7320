//! Runs the rules that fit each kind of input.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Findings, bundle, change, change::Impact, objects, rules, secrets};
use crate::{
    Spec, Target,
    input::{Bundle, Located},
    model::{Mode, Model, placeholder},
    object::{json::Json, kinds, kinds::ObjectId, olm, rbac::Grant},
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
    pub templated: Vec<Located>,
    pub folder_crds: Vec<Located>,
    /// The objects of a release with another name, in another namespace.
    pub other_release: Vec<Value>,
    pub record_size: usize,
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
            }
            Self::Chart(chart) => {
                let all = [&chart.folder_crds[..], &chart.templated].concat();
                objects::check(&all, findings);
                objects::check_sizes(&all, findings);
                objects::check_watch(&all, findings);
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

    /// As they are installed: a spec and a bundle declare a conversion webhook outside the CRD.
    fn crds(&self) -> Result<Vec<Located>> {
        let objects = match self {
            Self::Spec(spec) => crds_of_spec(spec)?,
            Self::Bundle(bundle) => {
                let installed = |Located { object, place }: &Located| Located {
                    object: olm::installed_crd(bundle.csv(), object, ""),
                    place: place.clone(),
                };
                bundle.objects.iter().map(installed).collect()
            }
            Self::Manifests(objects) => objects.clone(),
            Self::Chart(chart) => [&chart.folder_crds[..], &chart.templated].concat(),
        };
        Ok(objects.into_iter().filter(|located| located.object.kind() == kinds::CRD).collect())
    }

    pub fn compare(&self, earlier: &Self, findings: &mut Findings) -> Result<()> {
        let crds = self.crds()?;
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

fn crds_of_spec(spec: &Spec) -> Result<Vec<Located>> {
    let (model, _) = render::resolve_leniently(spec)?;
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
    if let Some(Err(error)) = problems.errors.is_empty().then(|| render::all(&model)) {
        findings.add(rules::INVALID_SPEC, &Value::Null, model.place(""), format!("{error:#}"));
    }
    let crds = model.crds.iter().map(|crd| Located { object: crd.definition.clone(), place: crd.place.clone() });
    let extras = model.objects.iter().map(|extra| Located { object: extra.object.clone(), place: extra.place.clone() });
    objects::check(&crds.chain(extras).collect::<Vec<_>>(), findings);
    secrets::check_model(&model, findings);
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
        objects::check_resources_given(&object, &workload.spec.pod, &workload.place.at("pod"), findings);
    }
    for (index, hook) in model.hooks.iter().enumerate() {
        let job = json!({"kind": "Job", "metadata": {"name": hook.name}});
        objects::check_resources_given(&job, &hook.pod, &model.place(format!("hooks/{index}/pod")), findings);
    }
    for extra in model.objects_for(Target::Helm).filter(|extra| {
        !extra.namespaced && !placeholder::occurs_in(extra.object.name()) && model.modes != [Mode::AllNamespaces]
    }) {
        if ObjectId::of(&extra.object).kind != "APIService" {
            findings.add(
                rules::NAME_COLLISION,
                &extra.object,
                extra.place.at("metadata/name"),
                "a second release would have one of this name too",
            );
        }
    }
    for crd in model.crds.iter().filter(|crd| crd.namespaced() && model.modes != [Mode::OwnNamespace]) {
        let watches = |rules: &[crate::Rule]| {
            rules.iter().any(|rule| {
                Grant { namespace: String::new(), rule: json!(rule) }.allows("watch", crd.group(), crd.plural())
            })
        };
        let is_confined = model.workloads.iter().any(|workload| watches(&workload.spec.own_rules))
            && !model
                .workloads
                .iter()
                .any(|workload| watches(&workload.spec.rules) || watches(&workload.spec.cluster_rules));
        if is_confined {
            findings.add(
                rules::INSTALL_MODE,
                &crd.definition,
                model.place("watch"),
                "`watch` claims other namespaces, and only `ownRules` let the operator watch this kind",
            );
        }
    }
    Ok(())
}
