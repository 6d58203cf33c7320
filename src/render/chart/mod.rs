//! The model as a Helm chart. Tera writes Helm's templates, with delimiters that Helm does not use.

mod access;
mod accounts;
mod condition;
mod configuration;
mod crds;
mod index;
pub mod kept;
mod layout;
mod literal;
mod objects;
mod pods;
mod ports;
mod setting;
mod size;
mod splice;
mod uninstall;
mod values;
mod webhooks;
mod workload;

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::{crds::Layout, index::Index, layout::Chart, literal::Writer};
pub use self::{crds::RECORD_LIMIT, objects::secrets_beside_volumes, values::HOOK_IMAGES};
use crate::{
    files::Files,
    model::{Model, placeholder, placeholder::Part},
    object::json::child_pointer,
    problem::{Place, Problems},
    spec::Target,
    template::{Templates, embed},
};

/// The annotation of `Chart.yaml` that lists the charts to install first.
pub const COMPANIONS: &str = "dunnage.dev/companions";

const TEMPLATES: &[(&str, &str)] = embed!("chart/":
    "README.md", "templates/_helpers.tpl", "templates/_crds.tpl", "templates/_hooks.tpl", "templates/NOTES.txt",
    "templates/crd.yaml", "templates/crd-hooks.yaml", "templates/crd-roles.yaml", "templates/hook.yaml",
    "templates/marker.yaml", "templates/object.yaml", "templates/rbac.yaml", "templates/uninstall-hook.yaml",
    "templates/webhooks.yaml", "templates/workload.yaml", "templates/_watch.tpl", "templates/_pods.tpl",
    "templates/extra-objects.yaml", "templates/_inventory.tpl"
);

static PARSED: LazyLock<Result<Templates>> = LazyLock::new(|| Templates::new(TEMPLATES));

/// Parses the templates on another core, while the caller reads the spec.
pub fn warm_up() {
    rayon::spawn(|| _ = LazyLock::force(&PARSED));
}

pub fn check_expressible(model: &Model, problems: &mut Problems) {
    if model.spec.chart.base.is_some() {
        return;
    }
    let standard = values::standard(Writer { chart: &model.spec.name, model, index: &Index::of(model) }, false);
    for name in model.spec.values.keys() {
        let top = name.split('.').next().unwrap_or(name);
        if standard.iter().any(|setting| setting.name == top) {
            let cause = format!("every chart has a value `{top}`");
            problems.error(model.place(child_pointer("values", name)), cause, "Rename yours.");
        }
    }
    check_absent_workloads(model, problems);
    for workload in model.chart_workloads() {
        let has_own_mount = workload.main_container().is_some_and(|main| main.mounts(crate::model::CERTIFICATE_FOLDER));
        if model.serves_webhooks(workload) && has_own_mount {
            let place = workload.place.at(format!("pod/containers/{}/volumeMounts", workload.main));
            problems.error(
                place,
                "the webhook certificate is mounted there for you",
                "Remove this mount and its volume.",
            );
        }
    }
}

fn check_absent_workloads(model: &Model, problems: &mut Problems) {
    for absent in model.workloads.iter().filter(|workload| !workload.is_for(Target::Helm)) {
        let mut check = |part: &Value, place: Place| {
            if placeholder::parts_within(part).contains(&Part::ServiceAccount(&absent.spec.name)) {
                let cause = format!("this names the account of `{}`, which is not in the chart", absent.spec.name);
                problems.error(place, cause, "Give both the same `target`.");
            }
        };
        model.objects_for(Target::Helm).for_each(|extra| check(&extra.object, extra.place.clone()));
        model.chart_workloads().for_each(|workload| check(&json!(workload.spec), workload.place.clone()));
        model.webhooks.iter().for_each(|webhook| check(&webhook.fields, webhook.place.clone()));
        check(&json!(model.hooks), model.place("hooks"));
        check(&json!(model.spec.accounts), model.place("accounts"));
    }
}

/// The folder `chart`, and `chart-crds-N` where the CRDs are too large for one release.
pub fn render(model: &Model) -> Result<Files> {
    if let Some((base, read)) = model.spec.chart.base.as_ref().zip(model.spec.origin.base.as_ref()) {
        return kept::render(model, base, read);
    }
    let templates = PARSED.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let data: Vec<_> = model.crds.par_iter().map(|crd| crds::data_file(model, crd)).collect();
    let all: Vec<_> = model.crds.iter().zip(&data).collect();
    let mut main = Chart {
        model,
        name: model.spec.name.clone(),
        crds: all.clone(),
        inline: false,
        crds_only: false,
        companions: Vec::new(),
    };
    let mut files = Files::default();
    let always = model.objects_for(Target::Helm).filter(|extra| extra.when.is_none());
    let (mut rendered, mut crd_size) = (always.map(|extra| extra.object.to_string()).collect::<String>(), 0);
    match crds::layout(model, &data)? {
        Layout::Inline => {
            main.inline = true;
            rendered.extend(data.iter().map(String::as_str));
        }
        Layout::Subchart { size } => crd_size = size,
        Layout::Companions(groups) => {
            for (number, group) in (1..).zip(groups) {
                let name = format!("{}-crds-{number}", model.spec.name);
                let crds = group.into_iter().map(|index| all[index]).collect();
                let chart =
                    Chart { model, name: name.clone(), crds, inline: false, crds_only: true, companions: Vec::new() };
                files.add_folder(&format!("chart-crds-{number}"), chart.render(templates)?);
                main.companions.push(name);
            }
        }
    }
    let chart = main.render(templates)?;
    size::check(&chart, &rendered, crd_size)?;
    files.add_folder("chart", chart);
    Ok(files)
}
