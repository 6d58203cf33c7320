//! Whether the draft gives a bundle that works, and the notes that depend on the answer.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Draft, Need, notes::reference, stub};
use crate::{
    Spec, Target,
    model::Model,
    object::{
        certificate::{self, Certificate},
        csv::Csv,
        json::Json,
        olm_install::{self, Missing},
    },
    problem::{Place, Refusal},
    render,
    render::bundle::fill_text,
};

/// Goes before a note on the bundle, where there is none yet.
pub const IF_BUNDLED: &str = "If you remove `targets`:";

/// Why the spec gives no bundle, and the object at fault.
type Obstacle = (String, Option<Value>);

/// The part of the model that holds this place.
fn part_at(model: &Model, place: &Place) -> Option<Value> {
    let objects = model.objects.iter().map(|extra| (&extra.place, stub(extra.object.kind(), extra.object.name())));
    let crds = model.crds.iter().map(|crd| (&crd.place, stub(crd.definition.kind(), crd.name())));
    let webhooks = model.bundle_webhooks.iter().map(|webhook| (&webhook.place, stub("webhook", &webhook.name)));
    let workloads = model.workloads.iter().map(|workload| {
        (&workload.place, stub(&workload.kind(), workload.spec.object_name.as_ref().unwrap_or(&workload.spec.name)))
    });
    let mut parts = webhooks.chain(workloads).chain(crds).chain(objects);
    parts.find(|(outer, _)| outer.contains(place)).map(|(_, about)| about)
}

/// The object of the chart that is what the bundle misses, or has it made.
fn maker_in_chart<'a>(model: &'a Model, missing: &Missing) -> Option<&'a Value> {
    model.objects_for(Target::Helm).map(|extra| &extra.object).find(|object| {
        let (kind, name) = match certificate::is_certificate(object) {
            true => ("Secret", Certificate(object).secret()),
            false => (object.kind(), object.name()),
        };
        kind == missing.kind && fill_text(model, name) == missing.name
    })
}

impl Draft {
    /// Takes the bundle from the targets unless it is whole.
    pub(super) fn prove_bundle(&mut self, spec: &Spec) -> Result<()> {
        let (model, problems) = render::resolve_leniently(spec)?;
        let mut obstacles: Vec<Obstacle> =
            problems.errors.into_iter().map(|problem| (problem.cause, part_at(&model, &problem.place))).collect();
        if obstacles.is_empty()
            && let Err(error) = render::bundle::render(&model)
        {
            let cause = error.downcast::<Refusal>().map_or_else(|other| format!("{other:#}"), |refusal| refusal.cause);
            obstacles.push((cause, None));
        }
        if let Ok(manifests) = render::bundle::objects(&model) {
            obstacles.extend(self.compare_with_olm(&model, &Vec::from_iter(&manifests)));
        }
        let is_helm_only = !obstacles.is_empty() || !self.lacking.is_empty();
        if is_helm_only {
            self.spec["targets"] = json!([Target::Helm]);
        }
        self.give_reasons(obstacles);
        self.release_bundle_notes(is_helm_only);
        Ok(())
    }

    /// `manifests` has the ClusterServiceVersion first.
    fn compare_with_olm(&mut self, model: &Model, manifests: &[&Value]) -> Vec<Obstacle> {
        let Some(&csv) = manifests.first() else { return Vec::new() };
        for collision in olm_install::collisions(Csv(csv), manifests) {
            let what = format!("{}. Rename it, or give it `target: helm`.", collision.cause);
            self.note_on_bundle(Need::Decide, what, collision.object.map(|index| manifests[index]));
        }
        let lacking: BTreeSet<_> = self.lacking.iter().map(|(object, _)| object.clone()).collect();
        let mut obstacles = Vec::new();
        for missing in olm_install::missing(Csv(csv), manifests) {
            let Missing { deployment, kind, name, .. } = missing;
            let about = stub("Deployment", deployment);
            match maker_in_chart(model, &missing) {
                None => {
                    let what = format!(
                        "These need the {kind} {name}, which the package does not ship. Unless a hook or a controller \
                         creates it, add it or tell users to."
                    );
                    self.note(Need::Decide, what, Some(&about));
                }
                // It has a note of its own.
                Some(_) if self.is_of_bundle => {}
                Some(maker) if lacking.contains(&reference(maker)) => {
                    let what = format!("These do not start under OLM until someone creates the {kind} {name}.");
                    self.note_on_bundle(Need::Decide, what, Some(&about));
                }
                Some(_) => {
                    let cause =
                        format!("the Deployment {deployment} needs the {kind} {name}, which only the chart makes");
                    obstacles.push((cause, Some(about)));
                }
            }
        }
        obstacles
    }

    fn give_reasons(&mut self, obstacles: Vec<Obstacle>) {
        let (lacking, causes) = (self.lacking.clone(), obstacles.iter().map(|(cause, _)| cause));
        let outcome = match obstacles.is_empty() {
            true => "if the operator works without them, remove `targets` to get a bundle",
            false => "a bundle would do without them",
        };
        let is_alone = lacking.is_empty() && causes.collect::<BTreeSet<_>>().len() == 1;
        let rest = if is_alone { "" } else { ", once the other reasons are settled too" };
        for (object, cause) in lacking {
            let (kind, name) = object.split_once('/').unwrap_or_default();
            let what = format!("The spec is for Helm only, because {cause}. These have `target: helm`: {outcome}.");
            self.note(Need::Decide, what, Some(&stub(kind, name)));
        }
        for (cause, about) in obstacles {
            let what = format!(
                "The spec is for Helm only, because {cause}. To get a bundle, fix that and remove `targets`{rest}."
            );
            self.note(Need::Decide, what, about.as_ref());
        }
    }

    fn release_bundle_notes(&mut self, is_helm_only: bool) {
        for ((need, what), objects) in std::mem::take(&mut self.bundle_notes) {
            let what = if is_helm_only { format!("{IF_BUNDLED} {what}") } else { what };
            self.notes.entry((need, what)).or_default().extend(objects);
        }
        if self.is_of_bundle || self.view().webhooks().is_empty() {
            return;
        }
        let what = if is_helm_only {
            "`webhooks` has a copy of each webhook, which nothing uses until you remove `targets`. The chart keeps the \
             original objects, so change both together."
        } else {
            "`webhooks` repeats the webhooks for a bundle, where OLM gives them a Service and a certificate. The chart \
             keeps the original objects, so change both together."
        };
        self.note(Need::Changed, what, None);
    }
}
