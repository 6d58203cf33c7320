//! The CRDs that a chart, a bundle or plain manifests ship, read from its files without Helm.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    files::Files,
    object::{
        json::{Json, merge},
        kinds::{CRD, CRD_API},
        manifests,
        olm::CSV,
        yaml,
    },
};

/// How a template holds the text `{{`.
const BRACES: &str = r#"{{ "{{" }}"#;

fn yaml_files(files: &Files) -> impl Iterator<Item = (&str, String)> {
    let is_yaml = |path: &str| [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension));
    files
        .iter()
        .filter(move |(path, _)| is_yaml(path))
        .map(|(path, bytes)| (path, String::from_utf8_lossy(bytes).into()))
}

pub fn of_bundle(bundle: &Files) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for (path, text) in yaml_files(bundle).filter(|(path, _)| path.starts_with("manifests/")) {
        objects.extend(yaml::parse(&text, path)?);
    }
    let csv = objects.iter().find(|object| object.kind() == CSV).context("it has no ClusterServiceVersion")?;
    let crds = objects.iter().filter(|object| object.kind() == CRD);
    Ok(crds.map(|crd| crate::object::olm::installed_crd(csv, crd, None)).collect())
}

pub fn of_manifests(files: &Files) -> Result<Vec<Value>> {
    let text = files.get(manifests::CRDS).with_context(|| format!("it has no {}", manifests::CRDS))?;
    yaml::parse(&String::from_utf8_lossy(text), manifests::CRDS)
}

/// Also reads a chart from before its author used dunnage, as far as it needs no rendering.
pub fn of_chart(chart: &Files) -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for (path, text) in yaml_files(chart) {
        if path.starts_with("templates/") || path.contains("/templates/") {
            for document in text.split("\n---").filter(|document| is_crd_template(path, document)) {
                crds.push(of_template(chart, path, document)?);
            }
        } else if path.starts_with("crds/") || (path.starts_with("charts/") && path.contains("/crds/")) {
            crds.extend(yaml::parse(&text, path)?.into_iter().filter(|object| object.kind() == CRD));
        }
    }
    Ok(crds)
}

fn is_crd_template(path: &str, document: &str) -> bool {
    let kind = document.lines().find_map(|line| line.strip_prefix("kind:"));
    document.lines().any(|line| line == "spec:")
        && kind.map_or(path.starts_with("templates/crds/"), |kind| kind.trim() == CRD)
}

fn of_template(chart: &Files, path: &str, document: &str) -> Result<Value> {
    let lines = document.lines().skip_while(|line| *line != "spec:").take_while(|line| !line.starts_with("{{- end }}"));
    let text: String = lines.filter_map(without_actions).map(|line| line + "\n").collect();
    let mut spec = yaml::parse(&text, path)?.pop().unwrap_or_default().take_key("spec");
    // Large schemas are in a subchart.
    let data_path = path.replacen("templates/crds/", "charts/crd-data/", 1);
    if let Some(data) = chart.get(&data_path).filter(|_| data_path != path) {
        merge(&mut spec, &yaml::parse(&String::from_utf8_lossy(data), &data_path)?.pop().unwrap_or_default());
    }
    let (plural, group) = (spec["names"]["plural"].text(), spec["group"].text());
    ensure!(
        !plural.is_empty() && !group.is_empty() && !spec["versions"].list().is_empty(),
        "only Helm can make a CRD of {path}"
    );
    Ok(json!({"apiVersion": CRD_API, "kind": CRD, "metadata": {"name": format!("{plural}.{group}")}, "spec": spec}))
}

/// A line that is an action is dropped, and a value that is one is left empty. Ours are only in `conversion`.
fn without_actions(line: &str) -> Option<String> {
    let action = line.match_indices("{{").map(|(at, _)| at).find(|at| {
        let is_inside_braces = line[..*at].ends_with(r#"{{ ""#) && line[*at..].starts_with(r#"{{" }}"#);
        !is_inside_braces && !line[*at..].starts_with(BRACES)
    });
    let text = &line[..action.unwrap_or(line.len())];
    if action.is_some() && text.trim().is_empty() {
        return None;
    }
    Some(text.replace(BRACES, "{{"))
}
