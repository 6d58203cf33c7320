//! A file-based catalog: the earlier versions, joined by this one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use semver::Version;
use serde_json::{Value, json};

use super::{Manifest, channels, csv_name, edge};
use crate::{
    model::Model,
    object::{
        catalog::{BUNDLE, CHANNEL, DEPRECATIONS, Deprecation, Entry, Member, PACKAGE},
        common::Object,
        csv::Csv,
        json::{Json, merge, object},
    },
    problem::Refusal,
};

pub fn find<'a>(entries: &'a [Value], schema: &str, package: &str, name: &str) -> Option<Entry<'a>> {
    entries.iter().map(Entry).find(|entry| entry.is(schema, package) && entry.name() == name)
}

/// The other entries of a channel, lowest version first.
fn members<'a>(model: &Model, channel: &str, entries: &'a [Value]) -> Vec<(Version, &'a str)> {
    let package = &model.spec.name;
    let names = find(entries, CHANNEL, package, channel).into_iter().flat_map(Entry::members).map(Member::name);
    let others = names.filter(|name| *name != csv_name(package, &model.spec.version));
    let bundles = entries.iter().rev().map(Entry).filter(|entry| entry.is(BUNDLE, package));
    let bundles: BTreeMap<_, _> = bundles.map(|bundle| (bundle.name(), bundle)).collect();
    let mut members: Vec<_> = others.filter_map(|name| Some((bundles.get(name)?.version()?, name))).collect();
    members.sort();
    members
}

/// The bundle that this version replaces in a channel: the one given, or the next lower that it does not skip.
pub fn replaced(model: &Model, channel: &str, entries: &[Value]) -> Option<String> {
    let (spec, own) = (&model.spec, Version::parse(&model.spec.version).ok()?);
    let is_skipped = |version: &Version, name: &str| {
        spec.olm.skips.iter().any(|given| *given == version.to_string() || given == name)
    };
    let lower = members(model, channel, entries)
        .into_iter()
        .rfind(|(version, name)| *version < own && !is_skipped(version, name));
    spec.olm.replaces.as_ref().map(|version| edge(&spec.name, version)).or(lower.map(|(_, name)| name.to_owned()))
}

fn find_package<'a>(entries: &'a [Value], package: &str) -> Option<Entry<'a>> {
    entries.iter().map(Entry).find(|entry| entry.schema() == Some(PACKAGE) && entry.name() == package)
}

pub fn current_default<'a>(model: &Model, entries: &'a [Value]) -> Option<&'a str> {
    find_package(entries, &model.spec.name)?.default_channel()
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
    if !channels.contains(&default) && find(earlier, CHANNEL, package, &default).is_none() {
        if present.is_some() {
            let cause = format!("the default channel {default} is not in the catalog");
            bail!(Refusal { cause, remedy: "set olm.defaultChannel to one that is" });
        }
        // A catalog of this version alone has only this version's channels.
        default = channels[0].clone();
    }
    let mut entry = present.map(|entry| entry.0.clone()).unwrap_or_default();
    merge(&mut entry, &json!({"schema": PACKAGE, "name": package, "defaultChannel": default}));
    // The listing is the newest version's, so a backport leaves it.
    let own = Version::parse(&model.spec.version)?;
    let mut versions =
        earlier.iter().map(Entry).filter(|entry| entry.package() == Some(package)).filter_map(Entry::version);
    if present.is_none() || versions.all(|version| version <= own) {
        entry["description"] = json!(model.description());
        entry["icon"] = json!(Csv(csv).icons().first().map(|icon| icon.0));
    }
    Ok(entry.without_blanks())
}

/// `repository` is where the bundle's image is, or a whole reference with a digest.
pub fn build(model: &Model, manifests: &[Manifest], repository: Option<&str>, earlier: &[Value]) -> Result<Vec<Value>> {
    let (package, channels) = (model.spec.name.as_str(), channels(model));
    let mut new = vec![package_entry(model, &manifests[0].outline, earlier)?];
    for name in &channels {
        new.push(channel(model, name, earlier)?);
    }
    new.push(bundle(model, manifests, repository)?);
    new.extend(deprecations(model, earlier));
    let is_replaced = |old: &Value| new.iter().any(|entry| sort_key(entry) == sort_key(old));
    let mut entries: Vec<_> = earlier.iter().filter(|old| !is_replaced(old)).cloned().collect();
    entries.extend(new);
    entries.sort_by(|one, other| sort_key(one).cmp(&sort_key(other)));
    for deprecated in find_deprecations(&entries, package) {
        let (schema, name) = (deprecated.schema(), deprecated.name());
        if schema != PACKAGE && find(&entries, schema, package, name).is_none() {
            let cause = format!("olm.deprecations names {name}, which is not in the catalog");
            bail!(Refusal { cause, remedy: "remove it, or set olm.previousCatalog" });
        }
    }
    Ok(entries)
}

/// Packages, then channels, then bundles. Two entries with one key are the same entry.
fn sort_key(entry: &Value) -> (usize, Option<&str>, Option<&str>, &str) {
    let entry = Entry(entry);
    let rank = [PACKAGE, CHANNEL, BUNDLE].into_iter().position(|schema| entry.schema() == Some(schema));
    (rank.unwrap_or(3), entry.schema(), entry.package(), entry.name())
}

fn channel(model: &Model, name: &str, earlier: &[Value]) -> Result<Value> {
    let (spec, own) = (&model.spec, csv_name(&model.spec.name, &model.spec.version));
    let mut channel = find(earlier, CHANNEL, &spec.name, name).map(|entry| entry.0.clone()).unwrap_or_default();
    let mut entries: Vec<_> = Entry(&channel).members().iter().map(|member| member.0.clone()).collect();
    let skips: Vec<_> = spec.olm.skips.iter().map(|version| edge(&spec.name, version)).collect();
    let entry = json!({
        "name": own,
        "replaces": replaced(model, name, earlier),
        "skips": skips,
        "skipRange": super::skip_range(model),
    })
    .without_blanks();
    if let Some(present) = entries.iter_mut().find(|entry| Member(entry).name() == own) {
        *present = entry;
    } else {
        let version = Version::parse(&spec.version)?;
        // A backport would be a second head, so the newest version also takes those who run it.
        if let Some((_, head)) = members(model, name, earlier).pop().filter(|(newest, _)| *newest > version) {
            entries
                .iter_mut()
                .filter(|entry| Member(entry).name() == head)
                .for_each(|entry| entry.push_to("skips", json!(own)));
        }
        entries.push(entry);
    }
    if let Some(fault) = fault_in_channel(&entries) {
        let remedy = "fix olm.replaces or olm.skips, or remove them to follow the versions' order";
        bail!(Refusal { cause: format!("the channel {name} {fault}"), remedy });
    }
    merge(&mut channel, &json!({"schema": CHANNEL, "package": spec.name, "name": name, "entries": entries}));
    Ok(channel)
}

/// A channel needs one head that every entry can reach. `skipRange` does not count for that.
fn fault_in_channel(entries: &[Value]) -> Option<String> {
    let members = || entries.iter().map(Member);
    let names: BTreeSet<_> = members().map(Member::name).collect();
    let followed: BTreeSet<_> =
        members().flat_map(Member::skips).chain(members().filter_map(Member::replaces)).collect();
    let heads: Vec<_> = names.difference(&followed).copied().collect();
    let [head] = heads.as_slice() else {
        return Some(format!("would have {} heads ({})", heads.len(), heads.join(", ")));
    };
    let skipped: BTreeSet<_> = members().flat_map(Member::skips).collect();
    let (mut chain, mut next) = (BTreeSet::new(), Some(*head));
    let by_name: BTreeMap<_, _> = members().rev().map(|member| (member.name(), member)).collect();
    while let Some(member) = next.and_then(|name| by_name.get(name)) {
        if !chain.insert(member.name()) {
            return Some(format!("would have a cycle through {}", member.name()));
        }
        // Nobody is led to a skipped entry, so what only that one replaces has no way on.
        next = member.replaces().filter(|replaced| !skipped.contains(replaced));
    }
    let stranded: Vec<_> = names.into_iter().filter(|name| !chain.contains(name) && !skipped.contains(name)).collect();
    if stranded.is_empty() {
        return None;
    }
    Some(format!("would strand {}", stranded.join(", ")))
}

fn bundle(model: &Model, manifests: &[Manifest], repository: Option<&str>) -> Result<Value> {
    let (spec, csv) = (&model.spec, &manifests[0].outline);
    let property = |kind: &str, value: Value| object([("type", kind.into()), ("value", value)]);
    let mut properties = vec![property("olm.package", json!({"packageName": spec.name, "version": spec.version}))];
    for crd in &model.crds {
        let provided = crd
            .view()
            .served_versions()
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
    // `check_expressible` has reported those that cannot be read. As in opm, none stands in for the package's own.
    for given in super::properties(model).unwrap_or_default() {
        if given["type"] != PACKAGE && !properties.contains(&given) {
            properties.push(given);
        }
    }
    let tagged = |repository: &str| format!("{repository}:v{}", model.tag());
    let image = repository.map(|given| if given.contains('@') { given.to_owned() } else { tagged(given) });
    let mut related: Vec<_> = Csv(csv).related_images().iter().map(|image| image.0.clone()).collect();
    if let Some(image) = &image {
        related.push(json!({"name": "", "image": image}));
        properties.push(property("olm.csv.metadata", csv_metadata(csv)));
    } else {
        for manifest in manifests {
            let data = BASE64_STANDARD.encode(manifest.whole().to_json()?);
            properties.push(property("olm.bundle.object", object([("data", data.into())])));
        }
    }
    // `json!` would copy the properties.
    Ok(object([
        ("schema", BUNDLE.into()),
        ("package", spec.name.as_str().into()),
        ("name", csv.name().into()),
        ("image", image.unwrap_or_default().into()),
        ("properties", properties.into()),
        ("relatedImages", related.into()),
    ]))
}

/// What a console shows without pulling the bundle.
fn csv_metadata(csv: &Value) -> Value {
    let mut metadata = json!({
        "annotations": Object(csv).annotations(),
        "labels": csv["metadata"]["labels"],
        "crdDescriptions": Csv(csv).crd_descriptions(),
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
        metadata[field] = Object(csv).spec()[field].clone();
    }
    metadata.without_blanks()
}

pub fn deprecations(model: &Model, earlier: &[Value]) -> Option<Value> {
    let package = &model.spec.name;
    let mut entries: Vec<_> = find_deprecations(earlier, package).iter().map(|entry| entry.0.clone()).collect();
    for (subject, message) in &model.spec.olm.deprecations {
        let reference = match subject.strip_prefix("channel/") {
            Some(channel) => json!({"schema": CHANNEL, "name": channel}),
            None if subject == "package" => json!({"schema": PACKAGE}),
            None => json!({"schema": BUNDLE, "name": csv_name(package, subject)}),
        };
        entries.retain(|entry| *Deprecation(entry).reference() != reference);
        entries.push(json!({"reference": reference, "message": message}));
    }
    if entries.is_empty() {
        return None;
    }
    Some(json!({"schema": DEPRECATIONS, "package": package, "entries": entries}))
}

pub fn find_deprecations<'a>(entries: &'a [Value], package: &str) -> Vec<Deprecation<'a>> {
    entries.iter().map(Entry).filter(|entry| entry.is(DEPRECATIONS, package)).flat_map(Entry::deprecations).collect()
}
