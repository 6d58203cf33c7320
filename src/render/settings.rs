//! `olm.values` and `manifests.values`: what a value is there, in place of its default.

use serde_json::json;

use crate::{
    model::{Model, placeholder, values::Declared},
    object::json::child_pointer,
    problem::{Problems, suggest},
    spec::Target,
};

pub fn check(model: &Model, target: Target, problems: &mut Problems) {
    let Some((all_given, field)) = model.defaults(target).settings() else { return };
    let settings = settings(&model.values.0);
    let ports = model.spec.workloads.iter().map(|workload| &workload.metrics_port);
    let ports: Vec<_> = ports.chain(model.spec.webhooks.iter().map(|webhook| &webhook.port)).collect();
    let ports = placeholder::values_used(&json!(ports));
    for (name, given) in all_given {
        let place = model.place(child_pointer(field, name));
        let Some(value) = settings.iter().find(|value| value.name == *name) else {
            let remedy = suggest(name, settings.iter().map(|value| value.name.as_str()));
            problems.error(place, format!("`{name}` is not one of `values`"), remedy);
            continue;
        };
        if value.is_image || ports.contains(name) {
            let cause = "an image, a `metricsPort` and a webhook's `port` are the same in every kind of package";
            problems.error(place, cause, "Remove it here, and change its default.");
        } else if let Ok(validator) = jsonschema::draft7::new(&value.schema)
            && let Some(error) = validator.iter_errors(given).next()
        {
            problems.error(
                place,
                format!("this does not fit the value's schema: {error}"),
                "Fix the one or the other.",
            );
        }
    }
}

/// Each that is set as a whole.
fn settings(values: &[Declared]) -> Vec<&Declared> {
    values.iter().flat_map(|value| if value.is_group { settings(&value.children) } else { vec![value] }).collect()
}
