//! Starters: a spec that generates at once, an xtask for a kube-rs project, and a workflow.

mod cargo;
mod crd_types;
mod sources;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use toml_edit::InlineTable;

use self::cargo::Package;
use crate::{
    files::Files,
    object::{names, yaml},
    template::{Templates, embed},
};

const TEMPLATES: &[(&str, &str)] =
    embed!("init/": "dunnage.yaml", "crd.yaml", "sample.yaml", "xtask.toml", "xtask.rs.tera", "workflow.yaml");

#[derive(Clone, Debug)]
pub struct Options {
    /// The package's name. By default, the crate's, or the folder's.
    pub name: Option<String>,
    /// Add an xtask to the Cargo package in the folder, with the spec in Rust.
    pub rust: bool,
    /// Also write a GitHub Actions workflow that checks, tests on kind, and publishes on a tag.
    pub workflow: bool,
    /// Take dunnage from this git repository, and not from the crate registry.
    pub git: Option<String>,
    /// Take dunnage from this folder.
    pub path: Option<PathBuf>,
}

pub struct Written {
    pub files: Vec<&'static str>,
    /// What the author should know or do.
    pub notes: Vec<String>,
}

/// It overwrites nothing, and adds to Cargo's two files.
pub fn write(folder: &Path, options: &Options) -> Result<Written> {
    let package = if options.rust { Some(Package::read(folder)?) } else { None };
    let mut wanted = match options.rust {
        true => vec![("xtask/Cargo.toml", "xtask.toml"), ("xtask/src/main.rs", "xtask.rs.tera")],
        false => {
            vec![("dunnage.yaml", "dunnage.yaml"), ("widgets.crd.yaml", "crd.yaml"), ("widget.yaml", "sample.yaml")]
        }
    };
    // A project that has its spec gets only the workflow.
    let has_spec = options.workflow && folder.join(wanted[0].0).exists();
    if has_spec {
        wanted.clear();
    }
    if options.workflow {
        wanted.push((".github/workflows/dunnage.yaml", "workflow.yaml"));
    }
    let mut context = template_context(folder, options, package.as_ref())?;
    if has_spec && !options.rust {
        context["kept_output"] = json!(kept_output(&folder.join("dunnage.yaml"))?);
    }
    let (mut notes, mut edits) = (Vec::new(), Vec::new());
    if let Some(package) = package.filter(|_| !has_spec) {
        context["xtask"] = xtask_context(folder, options, &package, &mut notes)?;
        edits = package.with_xtask(&mut notes)?;
    }
    let (templates, mut files) = (Templates::new(TEMPLATES)?, Files::default());
    for (path, template) in &wanted {
        files.add(*path, templates.render(template, &context)?)?;
    }
    files.check_absent(folder)?;
    // In the same write, so that a failure leaves neither half a Cargo.toml nor an xtask that Cargo does not know.
    for (path, document) in &edits {
        files.add(*path, document.to_string())?;
    }
    files.write_new(folder, true)?;
    let files = wanted.iter().map(|(path, _)| *path).chain(edits.iter().map(|(path, _)| *path)).collect();
    Ok(Written { files, notes })
}

/// Where to generate, if the spec is over its author's own chart. kubebuilder has that chart in `dist`.
fn kept_output(spec: &Path) -> Result<Option<&'static str>> {
    let base = crate::Spec::load_leniently(spec)?.chart.base;
    Ok(base
        .map(|base| if base.path.starts_with("dist") || base.path.starts_with("./dist") { "packaged" } else { "dist" }))
}

fn template_context(folder: &Path, options: &Options, package: Option<&Package>) -> Result<Value> {
    let name = package_name(folder, options, package.map(|package| package.name.as_str()))?;
    Ok(json!({
        "name": name,
        "quoted_name": yaml::write(&json!(name))?.trim_end(),
        "rust": options.rust,
        "kept_output": null,
        "shell_git": options.git.as_ref().map(|url| json!(url.replace("${{", "%24{{")).to_string()),
        "version": env!("CARGO_PKG_VERSION"),
        "owner": package.and_then(Package::repository).and_then(github_owner),
    }))
}

fn xtask_context(folder: &Path, options: &Options, package: &Package, notes: &mut Vec<String>) -> Result<Value> {
    let library = package.library();
    let mut dunnage = dunnage_dependency(folder, options)?;
    if package.chooses_kubernetes_version() {
        dunnage.insert("default-features", false.into());
    }
    let operator = InlineTable::from_iter([("package", package.name.as_str()), ("path", "..")]);
    let line = |mut entry: InlineTable| {
        entry.fmt();
        entry.to_string()
    };
    Ok(json!({
        "crds": crd_types::find(folder, library.as_deref(), notes)?,
        "dunnage": line(dunnage),
        "operator": library.is_some().then(|| line(operator)),
        "kube": line(package.kube()),
        "k8s_openapi": line(package.k8s_openapi(library.is_some())),
    }))
}

fn dunnage_dependency(folder: &Path, options: &Options) -> Result<InlineTable> {
    let source = match (&options.git, &options.path) {
        (Some(url), _) => ("git", url.clone()),
        (_, Some(path)) => {
            let is_dunnage = Package::read(path).is_ok_and(|package| package.name == env!("CARGO_PKG_NAME"));
            ensure!(is_dunnage, "--path takes the folder with dunnage's Cargo.toml, and {} is not", path.display());
            let from_xtask = if path.is_absolute() { path.clone() } else { from_xtask(folder, path)? };
            ("path", from_xtask.to_str().context("Cargo needs a path in UTF-8")?.to_owned())
        }
        _ => ("version", env!("CARGO_PKG_VERSION").to_owned()),
    };
    Ok(InlineTable::from_iter([source]))
}

/// A relative path stays relative, so that it holds in another checkout.
fn from_xtask(folder: &Path, path: &Path) -> Result<PathBuf> {
    Ok(crate::files::paths::relative(&folder.canonicalize()?.join("xtask"), &path.canonicalize()?))
}

/// As GitHub's registry spells it.
fn github_owner(repository: &str) -> Option<String> {
    let owner = repository.strip_prefix("https://github.com/")?.split('/').next()?.to_lowercase();
    names::is_dns_label(&owner).then_some(owner)
}

fn package_name(folder: &Path, options: &Options, krate: Option<&str>) -> Result<String> {
    let from_folder = || {
        std::path::absolute(folder)
            .ok()?
            .file_name()
            .map(|name| names::file_stem(&name.to_string_lossy()).replace('.', "-"))
    };
    let is_name = |name: &String| names::is_label_from_letter(name) && name.len() <= 40;
    ensure!(
        options.name.as_ref().is_none_or(is_name),
        "--name takes up to 40 lower-case letters, digits and dashes, starting with a letter"
    );
    let name = options
        .name
        .clone()
        .or(krate.map(names::file_stem))
        .or_else(from_folder)
        .filter(is_name)
        .unwrap_or("my-operator".into());
    Ok(name)
}
