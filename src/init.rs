//! Starters: a spec that generates at once, an xtask for a kube-rs project, and a workflow.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::{
    files::Files,
    object::{kinds, names, yaml},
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
}

/// Gives the paths that it wrote. It overwrites nothing, and adds to Cargo's two files.
pub fn write(folder: &Path, options: &Options) -> Result<Vec<String>> {
    let manifest = if options.rust {
        Some(read_toml(folder, "Cargo.toml").context("--rust needs a Cargo package")?)
    } else {
        None
    };
    let context = template_context(folder, options, manifest.as_ref())?;
    let mut wanted = match options.rust {
        true => vec![("xtask/Cargo.toml", "xtask.toml"), ("xtask/src/main.rs", "xtask.rs.tera")],
        false => {
            vec![("dunnage.yaml", "dunnage.yaml"), ("widgets.crd.yaml", "crd.yaml"), ("widget.yaml", "sample.yaml")]
        }
    };
    if options.workflow {
        // A project that has its spec gets only the workflow.
        if folder.join(wanted[0].0).exists() {
            wanted.clear();
        }
        wanted.push((".github/workflows/dunnage.yaml", "workflow.yaml"));
    }
    let (templates, mut files) = (Templates::new(TEMPLATES)?, Files::default());
    for (path, template) in &wanted {
        files.add(*path, templates.render(template, &context)?)?;
    }
    let mut edits = Vec::new();
    if let Some(manifest) = manifest.filter(|_| files.get("xtask/Cargo.toml").is_some()) {
        let configuration = if folder.join(".cargo/config.toml").exists() {
            read_toml(folder, ".cargo/config.toml")?
        } else {
            DocumentMut::new()
        };
        edits = vec![("Cargo.toml", with_member(manifest)?), (".cargo/config.toml", with_alias(configuration)?)];
    }
    files.check_absent(folder)?;
    // In the same write, so that a failure leaves neither half a Cargo.toml nor an xtask that Cargo does not know.
    for (path, document) in &edits {
        files.add(*path, document.to_string())?;
    }
    files.write_new(folder, true)?;
    Ok(wanted.iter().map(|(path, _)| *path).chain(edits.iter().map(|(path, _)| *path)).map(str::to_owned).collect())
}

fn read_toml(folder: &Path, path: &str) -> Result<DocumentMut> {
    yaml::read_text(&folder.join(path))?.parse().with_context(|| format!("cannot read {path}"))
}

fn template_context(folder: &Path, options: &Options, manifest: Option<&DocumentMut>) -> Result<serde_json::Value> {
    let krate = manifest
        .map(|manifest| {
            manifest
                .get("package")
                .and_then(|package| package.get("name")?.as_str())
                .context("Cargo.toml has no package: name the operator's own folder with --out")
        })
        .transpose()?;
    let name = package_name(folder, options, krate)?;
    // The operator's own requirement, so that its types and the xtask's trait are of one version.
    let kube = manifest.and_then(|manifest| manifest.get("dependencies")?.get("kube")).and_then(|kube| {
        match kube.as_str().or(kube.get("version").and_then(Item::as_str)) {
            Some(version) => Some(format!("{{ version = {}, default-features = false }}", json!(version))),
            None => kube.get("workspace").map(|_| "{ workspace = true }".to_owned()),
        }
    });
    Ok(json!({
        "name": name,
        "quoted_name": yaml::write(&json!(name))?.trim_end(),
        "rust": options.rust,
        "crate": krate,
        "has_library": folder.join("src/lib.rs").exists() || manifest.is_some_and(|manifest| manifest.contains_key("lib")),
        "git": options.git.as_ref().map(|url| json!(url).to_string()),
        "shell_git": options.git.as_ref().map(|url| json!(url.replace("${{", "%24{{")).to_string()),
        "version": env!("CARGO_PKG_VERSION"),
        "resource": first_resource(&folder.join("src")).filter(|_| kube.is_some()),
        "kube": kube,
    }))
}

fn package_name(folder: &Path, options: &Options, krate: Option<&str>) -> Result<String> {
    let from_folder = || {
        std::path::absolute(folder)
            .ok()?
            .file_name()
            .map(|name| names::file_stem(&name.to_string_lossy()).replace('.', "-"))
    };
    let is_name = |name: &String| {
        names::is_dns_label(name) && name.len() <= 40 && name.starts_with(|c: char| c.is_ascii_lowercase())
    };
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

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn toml_edit::TableLike> {
    document
        .entry(name)
        .or_insert(Item::Table(Table::new()))
        .as_table_like_mut()
        .with_context(|| format!("`{name}` is not a table"))
}

fn with_member(mut manifest: DocumentMut) -> Result<DocumentMut> {
    let members = table(&mut manifest, "workspace")?
        .entry("members")
        .or_insert(value(Array::new()))
        .as_array_mut()
        .context("workspace.members is not a list")?;
    if !members.iter().any(|member| member.as_str() == Some("xtask")) {
        members.push("xtask");
    }
    Ok(manifest)
}

fn with_alias(mut configuration: DocumentMut) -> Result<DocumentMut> {
    if table(&mut configuration, "alias")?.insert("xtask", value("run --package xtask --")).is_some() {
        bail!("this project has an xtask already: call `dunnage::run(spec)` from it");
    }
    Ok(configuration)
}

/// The group and kind of the first `#[kube(…)]` in the library's root, to start the spec with.
fn first_resource(sources: &Path) -> Option<serde_json::Value> {
    let text = std::fs::read_to_string(sources.join("lib.rs")).ok()?;
    let field = |name: &str| {
        Some(
            regex::Regex::new(&format!(r#"#\[kube\([^\]]*\b{name}\s*=\s*"([\w.-]+)""#)).ok()?.captures(&text)?[1]
                .to_owned(),
        )
    };
    let kind = field("kind")?;
    Some(json!({
        "group": field("group")?,
        "plural": field("plural").unwrap_or_else(|| kinds::guess_plural(&kind)),
        "kind": kind,
    }))
}
