//! The objects that kubectl would apply from a path.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::object::{json::Json, limits::Allowance, yaml};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// From a file, a folder, a kustomization, or `-` for stdin.
pub fn read(path: &Path) -> Result<Vec<Value>> {
    let is_kustomization = path.file_name().is_some_and(|name| KUSTOMIZATIONS.iter().any(|it| name == *it));
    let objects = if path == Path::new("-") {
        parse(&yaml::read_stdin()?, "stdin", &Allowance::default())?
    } else if is_kustomization && path.is_file() {
        build(path.parent().unwrap_or(path))?
    } else if KUSTOMIZATIONS.iter().any(|name| path.join(name).is_file()) {
        build(path)?
    } else if path.is_dir() {
        read_folder(path)?
    } else {
        read_file(path, &Allowance::default())?
    };
    ensure!(!objects.is_empty(), "{} holds no Kubernetes object: name what was applied", path.display());
    Ok(objects)
}

fn parse(text: &str, name: &str, allowance: &Allowance) -> Result<Vec<Value>> {
    let documents = yaml::parse_within(text, name, allowance)?;
    let objects: Vec<_> = yaml::objects_among(documents, text, name)?.into_iter().map(|found| found.object).collect();
    let nameless =
        objects.iter().find(|object| object.name().is_empty() && object["metadata"]["generateName"].is_null());
    ensure!(
        nameless.is_none(),
        "{name} has an object without a name, of the kind {}: name what was applied",
        nameless.map_or("", Json::kind)
    );
    Ok(objects)
}

fn read_file(path: &Path, allowance: &Allowance) -> Result<Vec<Value>> {
    parse(&yaml::read_text_within(path, allowance)?, &path.display().to_string(), allowance)
}

/// Without its subfolders, as `kubectl apply -f` reads it.
fn read_folder(folder: &Path) -> Result<Vec<Value>> {
    let name = folder.display();
    ensure!(!folder.join("Chart.yaml").exists(), "{name} is a chart: pipe in `helm template`, and name `-`");
    let (mut objects, allowance) = (Vec::new(), Allowance::default());
    for entry in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot read {name}"))?.into_path();
        if path.is_file() && path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it == *known))
        {
            objects.extend(read_file(&path, &allowance)?);
        }
    }
    Ok(objects)
}

fn build(folder: &Path) -> Result<Vec<Value>> {
    // So that no name of a folder reads as a flag or a URL.
    let folder = Path::new(".").join(folder);
    let name = format!("the kustomization {}", folder.display());
    let output = Command::new("kubectl").arg("kustomize").arg(&folder).output();
    let output =
        output.with_context(|| format!("{name} needs kubectl: install it, or pipe in the objects and name `-`"))?;
    ensure!(output.status.success(), "cannot build {name}: {}", String::from_utf8_lossy(&output.stderr).trim());
    parse(&String::from_utf8_lossy(&output.stdout), &name, &Allowance::default())
}
