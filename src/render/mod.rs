//! The model as files. The same model gives the same bytes.

pub mod bundle;
pub mod chart;
pub mod manifests;
mod own_namespace;
mod settings;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    files::{Files, paths},
    model::Model,
    problem::Problems,
    spec::{Spec, Target},
};

/// The model of a spec that each of its targets can express.
pub fn resolve(spec: &Spec) -> Result<Model> {
    let (model, problems) = resolve_leniently(spec)?;
    Ok(Model { warnings: problems.finish()?, ..model })
}

/// As much of the model as there is, with its problems and with what a target cannot express.
pub fn resolve_leniently(spec: &Spec) -> Result<(Model, Problems)> {
    let (model, mut problems) = Model::from_spec(spec)?;
    if model.spec.has_target(Target::Helm) {
        chart::check_expressible(&model, &mut problems);
    }
    if model.spec.has_target(Target::Olm) {
        model.check_bundle_needs_no_value(&mut problems);
        bundle::check_expressible(&model, &mut problems);
    }
    if model.spec.has_target(Target::Manifests) {
        manifests::check_expressible(&model, &mut problems);
    }
    Ok((model, problems))
}

/// Every target's files.
pub fn all(model: &Model) -> Result<Files> {
    let render = |target, render: fn(&Model) -> Result<Files>| {
        if model.spec.has_target(target) { render(model) } else { Ok(Files::default()) }
    };
    let (chart, bundle) = rayon::join(|| render(Target::Helm, chart::render), || render(Target::Olm, bundle::render));
    let mut files = chart?;
    files.extend(bundle?);
    files.extend(render(Target::Manifests, manifests::render)?);
    paths::check_distinct(files.iter().map(|(path, _)| path))?;
    Ok(files)
}

/// Every image that any target needs, with any of its switches on.
pub fn images(model: &Model) -> BTreeSet<String> {
    let targets = [Target::Helm, Target::Olm, Target::Manifests].into_iter().filter(|it| model.spec.has_target(*it));
    let mut images: BTreeSet<_> = targets.flat_map(|target| model.images_for(target)).collect();
    if model.spec.has_target(Target::Helm) {
        images.extend(chart::HOOK_IMAGES.map(str::to_owned));
    }
    images
}
