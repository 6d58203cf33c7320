//! A copy of the author's own chart, with our handling of its CRDs, the marker and the delete hook.
//!
//! All that we add is in the library subchart `dunnage`. So its values have one key, they have their defaults even
//! under `--reuse-values`, and Helm's record does not grow by its files.

mod crd_folders;
mod crd_templates;
mod hook;
mod schema;
mod tree;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::tree::Member;
use super::{crds, index::Index, layout::SCRIPTS, literal::Writer, setting, values};
use crate::{
    files::Files,
    model::Model,
    object::{
        json::{Json, merge},
        yaml,
    },
    spec::{BaseChart, ReadChart},
    template::{Templates, embed},
};

/// The subchart, and so the key of our values.
const LIBRARY: &str = "dunnage";
/// Helm renders a folder's templates in reverse order, so this comes after the chart's own.
pub const ADDITIONS: &str = "templates/0-dunnage.yaml";

const TEMPLATES: &[(&str, &str)] = embed!("chart/":
    "templates/_helpers.tpl", "templates/_hooks.tpl", "templates/_pods.tpl", "templates/crd-hooks.yaml",
    "kept/_additions.tpl", "kept/_crds.tpl", "kept/_documents.tpl", "kept/_uninstall.tpl"
);
const KEPT_SCRIPT: &[(&str, &str)] = embed!("chart/": "files/kept.sh");

pub fn render(model: &Model, base: &BaseChart, read: &ReadChart) -> Result<Files> {
    let (mut chart, mut library) = (read.files.clone(), Files::default());
    let helpers = format!("{}-{LIBRARY}", model.spec.name);
    let members = tree::members(&chart)?;
    let mut sources = crd_templates::wrap(&mut chart, &members, read, &helpers)?;
    sources.extend(crd_folders::take(&mut chart, &mut library, &members, base, read)?);
    let settings = values::of_kept_chart(model);
    add_library(&mut library, Writer { chart: &helpers, model, index: &Index::of(model) }, base, &sources)?;
    let defaults = setting::values_yaml(&settings)?;
    library.add("values.yaml", defaults.as_str())?;
    library.add("values.schema.json", format!("{:#}\n", setting::schema(&settings)))?;
    describe_values(&mut chart, &defaults, &members[0], read)?;
    schema::admit(&mut chart, LIBRARY)?;
    declare_library(&mut chart, &members[0], &model.spec.version)?;
    chart.add(ADDITIONS, format!("{{{{- include \"{helpers}.additions\" . }}}}\n"))?;
    chart.add_folder(&format!("charts/{LIBRARY}"), library);
    let mut files = Files::default();
    files.add_folder("chart", chart);
    Ok(files)
}

fn add_library(library: &mut Files, writer: Writer, base: &BaseChart, sources: &[Value]) -> Result<()> {
    let model = writer.model;
    let metadata = json!({
        "apiVersion": "v2",
        "name": LIBRARY,
        "version": model.spec.version,
        "appVersion": model.app_version(),
        "type": "library",
        "description": "What dunnage adds to the chart: its handling of CRDs, a marker and a delete hook.",
    });
    library.add("Chart.yaml", yaml::write(&metadata)?)?;
    for (path, script) in SCRIPTS.iter().chain(KEPT_SCRIPT).filter(|(path, _)| *path != "files/rollback.sh") {
        library.add(*path, *script)?;
    }
    let row = |crd| {
        let mut row = crds::table_row(crd, true);
        row["isReconciled"] = hook::is_reconciled(model, crd).into();
        row
    };
    let table: Value = model.crds.iter().map(row).collect();
    let mut context = json!({
        "chart": writer.chart,
        "package": model.spec.name,
        "version": model.spec.version,
        "is_kept": true,
        "modes": model.modes,
        "crd_table": writer.plain_yaml(&table, 0)?,
        "sources": writer.plain_yaml(&json!(sources), 0)?,
        "hook_tags": values::hook_tags(),
        "operator_image": r#""""#,
        "operator_pull_secrets": "",
        "has_admission_webhooks": false,
    });
    merge(&mut context, &hook::context(writer, base)?);
    let templates = Templates::new(TEMPLATES)?;
    for (path, _) in TEMPLATES {
        let text = templates.render(path, &context)?;
        match path.rsplit('/').next().filter(|name| name.starts_with('_')) {
            Some(name) => library.add(format!("templates/{name}"), text)?,
            None => {
                let defined = format!("{{{{- define \"{}.crdHooks\" }}}}\n{text}{{{{- end }}}}\n", writer.chart);
                library.add("templates/_crd-hooks.tpl", defined)?
            }
        }
    }
    Ok(())
}

/// As a comment, since the subchart has the defaults and `helm show values` omits it.
fn describe_values(chart: &mut Files, ours: &str, root: &Member, read: &ReadChart) -> Result<()> {
    let theirs = String::from_utf8_lossy(chart.get("values.yaml").unwrap_or_default()).into_owned();
    let has_key = read.defaults.get(LIBRARY).is_some();
    let has_subchart = chart.get(&format!("charts/{LIBRARY}/Chart.yaml")).is_some();
    let has_alias = root.dependencies().iter().any(|dependency| dependency["alias"] == LIBRARY);
    ensure!(
        !has_key && !has_subchart && !has_alias,
        "the base chart has a value or a subchart `{LIBRARY}`, and the generated chart needs that name: rename yours"
    );
    let comment: String = ours.lines().map(|line| format!("#   {line}\n")).collect();
    let gap = if theirs.is_empty() || theirs.ends_with('\n') { "" } else { "\n" };
    let about = "# How CRDs are handled, and what an uninstall removes. These are the defaults.";
    chart.replace("values.yaml", format!("{theirs}{gap}\n{about}\n# {LIBRARY}:\n{comment}"));
    Ok(())
}

/// Every dependency is vendored and may have been changed, so `helm dependency update` must not fetch it anew.
fn declare_library(chart: &mut Files, root: &Member, version: &str) -> Result<()> {
    let mut dependencies = root.dependencies().to_vec();
    dependencies.iter_mut().for_each(|dependency| drop(dependency.take_key("repository")));
    dependencies.push(json!({"name": LIBRARY, "version": version}));
    let (path, mut document) = match root.metadata["apiVersion"].text() {
        "v1" => ("requirements.yaml", json!({})),
        _ => ("Chart.yaml", root.metadata.clone()),
    };
    document["dependencies"] = dependencies.into();
    chart.retain(|path| !["Chart.lock", "requirements.lock", "requirements.yaml"].contains(&path));
    chart.replace(path, yaml::write(&document).context("cannot write the chart's dependencies")?);
    Ok(())
}
