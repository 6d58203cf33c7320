//! A chart repository in a folder, and the layout of community-operators beside it.

use std::{cmp::Reverse, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Artifact, Options, archive, archive::PackedChart, refuse_change, signing};
use crate::{
    Target,
    data::{
        digest,
        json::{Json, merge},
        yaml,
    },
    files::Files,
    model::Model,
};

fn read_index(path: &Path) -> Result<Value> {
    if !path.exists() {
        return Ok(json!({"apiVersion": "v1", "entries": {}}));
    }
    let index = yaml::parse(&yaml::read_text(path)?, &path.display().to_string())?.pop().unwrap_or_default();
    let is_index = index["apiVersion"] == "v1" && (index["entries"].is_object() || index["entries"].is_null());
    ensure!(is_index, "{} is not a chart repository's index: restore it, or publish to another folder", path.display());
    Ok(index)
}

pub fn publish(model: &Model, options: &Options) -> Result<Vec<Artifact>> {
    ensure!(
        !options.to.contains("://"),
        "dunnage publishes to oci://HOST/PATH or to a folder: for a web server, publish to the folder that it serves"
    );
    ensure!(
        options.cosign_key.is_none() && options.catalog_base.is_none(),
        "--cosign-key and --catalog-base are for a registry: remove them, or publish to oci://…"
    );
    let folder = Path::new(&options.to);
    // Two at once would each drop the other's entry from the index. Locking a folder is not portable, hence best effort.
    let _lock = std::fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    let (mut contents, mut artifacts) = (Files::default(), Vec::new());
    let earlier = read_index(&folder.join("index.yaml"))?;
    let (mut index, now) = (earlier.clone(), jiff::Timestamp::now().to_string());
    for mut chart in PackedChart::all(model)? {
        let (file, path) = (chart.file_name(), folder.join(chart.file_name()));
        let is_new = !path.exists();
        if is_new {
            contents.add(&file, chart.bytes.clone())?;
        } else {
            let published = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(chart.is_same_as(&published), refuse_change(&file));
            chart.bytes = published;
        }
        let hash = digest::sha256(&chart.bytes);
        let mut entries = index["entries"][chart.name()].list().to_vec();
        match entries.iter().find(|entry| entry["version"] == chart.metadata["version"]) {
            Some(entry) => ensure!(entry["digest"] == hash, refuse_change(&file)),
            None => {
                let url =
                    options.url.as_ref().map_or(file.clone(), |base| format!("{}/{file}", base.trim_end_matches('/')));
                let mut entry = chart.metadata.clone();
                merge(&mut entry, &json!({"urls": [url], "digest": hash, "created": now}));
                entries.push(entry);
                entries.sort_by_cached_key(|entry| {
                    Reverse(semver::Version::parse(entry["version"].text().trim_start_matches('v')).ok())
                });
                merge(&mut index, &json!({"entries": {chart.name(): entries}, "generated": now}));
            }
        }
        if let Some(key) = options.gpg_key.as_ref().filter(|_| !folder.join(format!("{file}.prov")).exists()) {
            contents.add(format!("{file}.prov"), signing::provenance(&chart, key)?)?;
        }
        artifacts.push(Artifact {
            kind: "chart",
            reference: path.display().to_string(),
            digest: format!("sha256:{hash}"),
            new: is_new,
        });
    }
    if model.spec.has_target(Target::Olm) {
        artifacts.push(add_bundle(model, folder, &mut contents)?);
    }
    if !options.dry_run {
        contents.write_new(folder, true)?;
        let mut pointers = Files::default();
        if index != earlier {
            pointers.add("index.yaml", yaml::write(&index)?)?;
        }
        pointers.write_new(folder, true)?;
    }
    Ok(artifacts)
}

fn add_bundle(model: &Model, folder: &Path, contents: &mut Files) -> Result<Artifact> {
    let (home, bundle) = (format!("operators/{}", model.spec.name), crate::olm::render(model)?.folder("bundle"));
    let version = format!("{home}/{}", model.spec.version);
    let present = if folder.join(&version).exists() {
        Files::read_top(&folder.join(&version), |_| true)?
    } else {
        Files::default()
    };
    // An interrupted run may have written only some of the files.
    let is_whole = present.get("metadata/annotations.yaml").is_some();
    let wanted: Vec<_> = bundle.iter().filter(|(path, _)| *path != "Dockerfile").collect();
    ensure!(present.iter().all(|file| wanted.contains(&file) || !file.0.contains('/')), refuse_change(&version));
    let missing: Vec<_> = wanted.iter().filter(|(path, _)| present.get(path).is_none()).collect();
    ensure!(!is_whole || missing.iter().all(|(path, _)| path.starts_with("tests/")), refuse_change(&version));
    missing.iter().try_for_each(|(path, content)| contents.add(format!("{version}/{path}"), *content))?;
    if !folder.join(format!("{home}/ci.yaml")).exists() {
        let graph = if model.spec.olm.replaces.is_some() || model.spec.olm.previous_catalog.is_some() {
            "replaces-mode"
        } else {
            "semver-mode"
        };
        contents.add(format!("{home}/ci.yaml"), format!("updateGraph: {graph}\n"))?;
    }
    let digest = format!("sha256:{}", digest::sha256(&archive::tar(&bundle, "", false)?));
    Ok(Artifact {
        kind: "bundle",
        reference: folder.join(version).display().to_string(),
        digest,
        new: !missing.is_empty(),
    })
}
