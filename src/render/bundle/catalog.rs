//! A file-based catalog: the earlier versions, joined by this one.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use semver::Version;
use serde_json::{Value, json};

use super::{channels, csv_name, edge};
use crate::{
    model::Model,
    object::{
        json::{Json, merge},
        kinds,
    },
};

pub fn find<'a>(entries: &'a [Value], schema: &str, package: &str, name: &str) -> Option<&'a Value> {
    entries.iter().find(|entry| entry["schema"] == schema && entry["package"] == package && entry["name"] == name)
}

fn version_of(entries: &[Value], package: &str, bundle: &str) -> Option<Version> {
    bundle_version(find(entries, "olm.bundle", package, bundle)?)
}

fn bundle_version(bundle: &Value) -> Option<Version> {
    let properties = bundle["properties"].list();
    properties.iter().find(|property| property["type"] == "olm.package")?["value"]["version"].text().parse().ok()
}

/// The other entries of a channel, lowest version first.
fn members<'a>(model: &Model, channel: &str, entries: &'a [Value]) -> Vec<(Version, &'a str)> {
    let package = &model.spec.name;
    let names = find(entries, "olm.channel", package, channel)
        .into_iter()
        .flat_map(|channel| channel["entries"].list())
        .map(|entry| entry["name"].text());
    let others = names.filter(|name| *name != csv_name(package, &model.spec.version));
    let mut members: Vec<_> = others.filter_map(|name| Some((version_of(entries, package, name)?, name))).collect();
    members.sort();
    members
}

/// The bundle that this version replaces in a channel: the one given, or the next lower that it does not skip.
pub fn replaced(model: &Model, channel: &str, entries: &[Value]) -> Option<String> {
    let (spec, own) = (&model.spec, Version::parse(&model.spec.version).ok()?);
    let lower = members(model, channel, entries)
        .into_iter()
        .rfind(|(version, _)| *version < own && !spec.olm.skips.contains(&version.to_string()));
    spec.olm.replaces.as_ref().map(|version| edge(&spec.name, version)).or(lower.map(|(_, name)| name.to_owned()))
}

fn find_package<'a>(entries: &'a [Value], package: &str) -> Option<&'a Value> {
    entries.iter().find(|entry| entry["schema"] == "olm.package" && entry["name"] == package)
}

pub fn current_default<'a>(model: &Model, entries: &'a [Value]) -> Option<&'a str> {
    find_package(entries, &model.spec.name)?["defaultChannel"].as_str()
}

/// The package's default channel once this version is in it. Joining another channel does not move it, or a beta
/// would become what every new user installs.
pub fn default_channel(model: &Model, current: Option<&str>) -> String {
    if let Some(given) = &model.spec.olm.default_channel {
        return given.clone();
    }
    let channels = channels(model);
    let is_release = Version::parse(&model.spec.version).is_ok_and(|version| version.pre.is_empty());
    match current {
        Some(current) if !is_release || !channels.iter().any(|channel| channel == current) => current.to_owned(),
        _ => channels[0].clone(),
    }
}

fn package_entry(model: &Model, csv: &Value, earlier: &[Value]) -> Result<Value> {
    let (package, channels) = (model.spec.name.as_str(), channels(model));
    let present = find_package(earlier, package);
    let mut default = default_channel(model, current_default(model, earlier));
    if !channels.contains(&default) && find(earlier, "olm.channel", package, &default).is_none() {
        ensure!(
            present.is_none(),
            "the default channel {default} is not in the catalog: set olm.defaultChannel to one that is"
        );
        // A catalog of this version alone has only this version's channels.
        default = channels[0].clone();
    }
    let mut entry = present.cloned().unwrap_or_default();
    merge(&mut entry, &json!({"schema": "olm.package", "name": package, "defaultChannel": default}));
    // The listing is the newest version's, so a backport leaves it.
    let own = Version::parse(&model.spec.version)?;
    let mut versions = earlier.iter().filter(|entry| entry["package"] == package).filter_map(bundle_version);
    if present.is_none() || versions.all(|version| version <= own) {
        entry["description"] = json!(model.description());
        entry["icon"] = csv["spec"]["icon"][0].clone();
    }
    Ok(entry.without_blanks())
}

/// `repository` is where the bundle's image is, or a whole reference with a digest.
pub fn build(model: &Model, manifests: &[Value], repository: Option<&str>, earlier: &[Value]) -> Result<Vec<Value>> {
    let (package, channels) = (model.spec.name.as_str(), channels(model));
    let mut new = vec![package_entry(model, &manifests[0], earlier)?];
    for name in &channels {
        new.push(channel(model, name, earlier)?);
    }
    new.push(bundle(model, manifests, repository));
    new.extend(deprecations(model, earlier));
    let key = |entry: &Value| ["schema", "package", "name"].map(|field| entry[field].text().to_owned());
    let mut entries: Vec<_> =
        earlier.iter().filter(|old| !new.iter().any(|entry| key(entry) == key(old))).cloned().collect();
    entries.extend(new);
    let rank = |entry: &Value| {
        ["olm.package", "olm.channel", "olm.bundle"].iter().position(|schema| entry["schema"] == *schema).unwrap_or(3)
    };
    entries.sort_by_cached_key(|entry| (rank(entry), key(entry)));
    for deprecated in entries
        .iter()
        .filter(|entry| entry["schema"] == "olm.deprecations" && entry["package"] == package)
        .flat_map(|entry| entry["entries"].list())
    {
        let (schema, name) = (deprecated["reference"]["schema"].text(), deprecated["reference"]["name"].text());
        let known = schema == "olm.package" || find(&entries, schema, package, name).is_some();
        ensure!(
            known,
            "olm.deprecations names {name}, which is not in the catalog: remove it, or set olm.previousCatalog"
        );
    }
    Ok(entries)
}

fn channel(model: &Model, name: &str, earlier: &[Value]) -> Result<Value> {
    let (spec, own) = (&model.spec, csv_name(&model.spec.name, &model.spec.version));
    let mut channel = find(earlier, "olm.channel", &spec.name, name).cloned().unwrap_or_default();
    let mut entries = channel["entries"].list().to_vec();
    let skips: Vec<_> = spec.olm.skips.iter().map(|version| edge(&spec.name, version)).collect();
    let entry = json!({
        "name": own,
        "replaces": replaced(model, name, earlier),
        "skips": skips,
        "skipRange": spec.olm.skip_range,
    })
    .without_blanks();
    if let Some(present) = entries.iter_mut().find(|entry| entry["name"] == own) {
        *present = entry;
    } else {
        let version = Version::parse(&spec.version)?;
        // A backport would be a second head, so the newest version also takes those who run it.
        if let Some((_, head)) = members(model, name, earlier).pop().filter(|(newest, _)| *newest > version) {
            entries
                .iter_mut()
                .filter(|entry| entry["name"] == head)
                .for_each(|entry| entry.push_to("skips", json!(own)));
        }
        entries.push(entry);
    }
    if let Some(fault) = fault_in_channel(&entries) {
        bail!(
            "the channel {name} {fault}: mend olm.replaces or olm.skips, or remove them to follow the versions' order"
        );
    }
    merge(&mut channel, &json!({"schema": "olm.channel", "package": spec.name, "name": name, "entries": entries}));
    Ok(channel)
}

/// A channel needs one head that every entry can reach. `skipRange` does not count for that.
fn fault_in_channel(entries: &[Value]) -> Option<String> {
    let names: BTreeSet<_> = entries.iter().map(|entry| entry["name"].text()).collect();
    let followed: BTreeSet<_> =
        entries.iter().flat_map(|entry| entry["skips"].texts().chain(entry["replaces"].as_str())).collect();
    let heads: Vec<_> = names.difference(&followed).copied().collect();
    let [head] = heads.as_slice() else {
        return Some(format!("would have {} heads ({})", heads.len(), heads.join(", ")));
    };
    let (mut chain, mut skipped, mut next) = (BTreeSet::new(), BTreeSet::new(), *head);
    while let Some(entry) = entries.iter().find(|entry| entry["name"] == next) {
        if !chain.insert(next) {
            return Some(format!("would have a cycle through {next}"));
        }
        skipped.extend(entry["skips"].texts());
        next = entry["replaces"].text();
    }
    let stranded: Vec<_> = names.into_iter().filter(|name| !chain.contains(name) && !skipped.contains(name)).collect();
    (!stranded.is_empty()).then(|| format!("would strand {}", stranded.join(", ")))
}

fn bundle(model: &Model, manifests: &[Value], repository: Option<&str>) -> Value {
    let (spec, csv) = (&model.spec, &manifests[0]);
    let property = |kind: &str, value: Value| json!({"type": kind, "value": value});
    let mut properties = vec![property("olm.package", json!({"packageName": spec.name, "version": spec.version}))];
    for crd in &model.crds {
        let provided = kinds::served_versions(&crd.definition)
            .map(|version| json!({"group": crd.group(), "kind": crd.kind(), "version": version}));
        properties.extend(provided.map(|api| property("olm.gvk", api)));
    }
    for crd in &spec.olm.required_crds {
        let group = crd.name.split_once('.').map(|(_, group)| group);
        properties
            .push(property("olm.gvk.required", json!({"group": group, "kind": crd.kind, "version": crd.version})));
    }
    properties.extend(
        spec.olm
            .dependencies
            .iter()
            .map(|(name, range)| property("olm.package.required", json!({"packageName": name, "versionRange": range}))),
    );
    let tagged = |repository: &str| format!("{repository}:v{}", model.tag());
    let image = repository.map(|given| if given.contains('@') { given.to_owned() } else { tagged(given) });
    let mut related = csv["spec"]["relatedImages"].list().to_vec();
    if let Some(image) = &image {
        related.push(json!({"name": "", "image": image}));
        let mut metadata = json!({
            "annotations": csv["metadata"]["annotations"],
            "crdDescriptions": csv["spec"]["customresourcedefinitions"],
        });
        for field in [
            "description",
            "displayName",
            "installModes",
            "keywords",
            "links",
            "maintainers",
            "maturity",
            "minKubeVersion",
            "provider",
        ] {
            metadata[field] = csv["spec"][field].clone();
        }
        properties.push(property("olm.csv.metadata", metadata.without_blanks()));
    } else {
        properties.extend(
            manifests.iter().map(|object| {
                property("olm.bundle.object", json!({"data": BASE64_STANDARD.encode(object.to_string())}))
            }),
        );
    }
    json!({
        "schema": "olm.bundle",
        "package": spec.name,
        "name": csv.name(),
        "image": image.unwrap_or_default(),
        "properties": properties,
        "relatedImages": related,
    })
}

pub fn deprecations(model: &Model, earlier: &[Value]) -> Option<Value> {
    let package = &model.spec.name;
    let mut entries = find_deprecations(earlier, package);
    for (subject, message) in &model.spec.olm.deprecations {
        let reference = match subject.strip_prefix("channel/") {
            Some(channel) => json!({"schema": "olm.channel", "name": channel}),
            None if subject == "package" => json!({"schema": "olm.package"}),
            None => json!({"schema": "olm.bundle", "name": csv_name(package, subject)}),
        };
        entries.retain(|entry| entry["reference"] != reference);
        entries.push(json!({"reference": reference, "message": message}));
    }
    (!entries.is_empty()).then(|| json!({"schema": "olm.deprecations", "package": package, "entries": entries}))
}

pub fn find_deprecations(entries: &[Value], package: &str) -> Vec<Value> {
    let ours = entries.iter().filter(|entry| entry["schema"] == "olm.deprecations" && entry["package"] == package);
    ours.flat_map(|entry| entry["entries"].list()).cloned().collect()
}
