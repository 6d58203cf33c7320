//! The model as a Helm chart. Tera writes Helm's templates, with delimiters that Helm does not use.

mod crds;
mod layout;
mod literal;
mod setting;
mod uninstall;
mod values;
mod workload;

use anyhow::Result;
use rayon::prelude::*;

pub use self::crds::RECORD_LIMIT;
use self::{crds::Layout, layout::Chart, literal::quoted};
use crate::{
    files::Files,
    model::{Model, Webhook},
    object::json::child_pointer,
    problem::Problems,
    template::{Templates, embed},
};

/// The annotation of `Chart.yaml` that lists the charts to install first.
pub const COMPANIONS: &str = "dunnage.dev/companions";

const TEMPLATES: &[(&str, &str)] = embed!("chart/":
    "README.md", "templates/_helpers.tpl", "templates/_crds.tpl", "templates/_hooks.tpl", "templates/NOTES.txt",
    "templates/crd.yaml", "templates/crd-hooks.yaml", "templates/crd-roles.yaml", "templates/hook.yaml",
    "templates/marker.yaml", "templates/object.yaml", "templates/rbac.yaml", "templates/uninstall-hook.yaml",
    "templates/webhooks.yaml", "templates/workload.yaml", "templates/_watch.tpl"
);

pub fn check_expressible(model: &Model, problems: &mut Problems) {
    let standard = values::standard(model, false);
    for name in model.spec.values.keys().filter(|name| standard.iter().any(|setting| setting.name == **name)) {
        problems.error(
            model.place(child_pointer("values", name)),
            format!("every chart has a value `{name}`"),
            "Rename yours.",
        );
    }
    for workload in &model.workloads {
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

/// The folder `chart`, and `chart-crds-N` where the CRDs are too large for one release.
pub fn render(model: &Model) -> Result<Files> {
    let templates = Templates::new(TEMPLATES)?;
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
    match crds::layout(model, &data)? {
        Layout::Inline => main.inline = true,
        Layout::Subchart => {}
        Layout::Companions(groups) => {
            for (number, group) in (1..).zip(groups) {
                let name = format!("{}-crds-{number}", model.spec.name);
                let crds = group.into_iter().map(|index| all[index]).collect();
                let chart =
                    Chart { model, name: name.clone(), crds, inline: false, crds_only: true, companions: Vec::new() };
                files.add_folder(&format!("chart-crds-{number}"), chart.render(&templates)?);
                main.companions.push(name);
            }
        }
    }
    files.add_folder("chart", main.render(&templates)?);
    Ok(files)
}

/// The operands of the `webhookClient` helper.
fn webhook_client(webhook: &Webhook) -> String {
    format!("{} {} {}", quoted(&webhook.workload), webhook.port, quoted(&webhook.path))
}
