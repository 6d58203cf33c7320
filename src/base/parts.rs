//! What the author wrote in the spec, joined with what the base chart gives.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    import::Reading,
    object::{
        json::{Json, merge},
        kinds::some_of,
    },
    problem::{Problems, suggest},
    spec::{BaseChart, Crd, ReadChart, Spec, Target},
};

pub fn join(mut spec: Spec, base: &BaseChart, reading: Reading, chart: &ReadChart) -> Result<Spec> {
    let mut problems = Problems::default();
    refuse_own_parts(&spec, &mut problems);
    check_watch_values(&spec, base, chart, &mut problems);
    if spec.has_target(Target::Olm) {
        check_bundle(&spec, base, &reading, &mut problems);
    }
    let read: Spec = serde_json::from_value(reading.spec)?;
    if spec.name != read.name {
        let cause = format!("the package is named after its chart, which gives `{}`", read.name);
        problems.error(spec.origin.place.at("name"), cause, "Write that, or rename the chart.");
    }
    spec.crds = crds(&spec, read.crds, &mut problems);
    problems.finish()?;
    (spec.workloads, spec.webhooks, spec.objects) = (read.workloads, read.webhooks, read.objects);
    spec.values = read.values;
    spec.newer_fields.extend(read.newer_fields);
    spec.app_version = read.app_version;
    if spec.version.is_empty() {
        spec.version = read.version;
    }
    if spec.description.is_empty() {
        spec.description = read.description;
    }
    if spec.watch.env.is_none() && spec.watch.arg.is_none() {
        spec.watch.env = read.watch.env;
    }
    let mut listing = json!(read.listing);
    merge(&mut listing, &json!(spec.listing).without_blanks());
    spec.listing = serde_json::from_value(listing)?;
    Ok(spec)
}

fn refuse_own_parts(spec: &Spec, problems: &mut Problems) {
    let chart = &spec.chart;
    let parts = [
        ("workloads", spec.workloads.is_empty()),
        ("accounts", spec.accounts.is_empty()),
        ("webhooks", spec.webhooks.is_empty()),
        ("values", spec.values.is_empty()),
        ("objects", spec.objects.is_empty()),
        ("hooks", spec.hooks.is_empty()),
        ("chart/files", chart.files.is_empty()),
        ("chart/annotations", chart.annotations.is_empty()),
        ("chart/dropCrdDescriptions", !chart.drop_crd_descriptions),
        ("chart/aggregateRoles", chart.aggregate_roles.is_none()),
    ];
    for (field, _) in parts.into_iter().filter(|(_, is_absent)| !is_absent) {
        problems.error(spec.origin.place.at(field), "with `chart.base`, this is the chart's", "Move it there.");
    }
}

/// A misspelt name would read as empty, which may mean every namespace.
fn check_watch_values(spec: &Spec, base: &BaseChart, chart: &ReadChart, problems: &mut Problems) {
    let Some(watch) = &base.watch else { return };
    let mut values = chart.defaults.clone();
    merge(&mut values, &base.values);
    let is_used = |name: &str| {
        let usage = format!(".Values.{name}");
        let ends_there = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        chart.files.iter().any(|(_, content)| String::from_utf8_lossy(content).split(&usage).skip(1).any(ends_there))
    };
    for (field, name) in [("namespaces", &watch.namespaces), ("all", &watch.all)] {
        let Some(name) = name else { continue };
        let (parent, key) = name.rsplit_once('.').unwrap_or(("", name));
        let holder = parent.split_terminator('.').fold(&values, |holder, step| &holder[step]);
        let place = spec.origin.place.at(format!("chart/base/watch/{field}"));
        match holder.get(key) {
            None if !is_used(name) => {
                let remedy = suggest(key, holder.entries().map(|(known, _)| known.as_str()));
                problems.error(place, format!("the chart has no value `{name}`"), remedy);
            }
            Some(Value::Object(_)) => problems.error(place, format!("`{name}` is a mapping"), "Name a value in it."),
            _ => {}
        }
    }
}

fn is_confirmed(base: &BaseChart, object: &str) -> bool {
    let matches = |entry: &String| entry.strip_suffix('*').map_or(entry == object, |stem| object.starts_with(stem));
    base.chart_only.iter().any(matches)
}

fn check_bundle(spec: &Spec, base: &BaseChart, reading: &Reading, problems: &mut Problems) {
    let place = spec.origin.place.at("chart/base");
    for (object, cause) in reading.lacking.iter().filter(|(object, _)| !is_confirmed(base, object)) {
        let remedy = "If the operator works without it, list it under `chartOnly`. Or switch it off in `values`, or \
                      set `targets: [helm]`.";
        problems.error(place.clone(), format!("the bundle would lack {object}, because {cause}"), remedy);
    }
    let unsteady: Vec<_> = reading.unsteady.iter().filter(|object| !reading.chart_only.contains(*object)).collect();
    if !unsteady.is_empty() {
        let cause = format!("a name, label or number of {} differs at each rendering", some_of(unsteady));
        problems.error(place, cause, "Fix it in `values`, or set `targets: [helm]`.");
    }
}

/// The author's entries first, so that each keeps its place in messages.
fn crds(spec: &Spec, mut read: Vec<Crd>, problems: &mut Problems) -> Vec<Crd> {
    let mut crds = Vec::new();
    for (index, entry) in spec.crds.iter().enumerate() {
        let place = spec.origin.place.at(format!("crds/{index}"));
        let Some(name) = entry.name.as_deref().filter(|_| entry.file.is_none() && entry.definition.is_null()) else {
            problems.error(place, "with `chart.base`, the CRDs are the chart's", "Give only its `name`.");
            continue;
        };
        let Some(found) = read.iter().position(|crd| crd.definition.name() == name) else {
            let remedy = suggest(name, read.iter().map(|crd| crd.definition.name()));
            problems.error(place.at("name"), format!("the chart gives no further CRD `{name}`"), remedy);
            continue;
        };
        let Crd { definition, cluster_scoped, .. } = read.remove(found);
        crds.push(Crd { name: None, definition, cluster_scoped, ..entry.clone() });
    }
    crds.extend(read);
    crds
}
