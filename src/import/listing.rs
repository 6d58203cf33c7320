//! How a bundle presents itself, and its place in a catalog.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Draft, Need};
use crate::{
    input::Bundle,
    object::{
        json::{Json, merge, object},
        kinds, names,
    },
    render::bundle::{
        range,
        rules::{CAPABILITIES, CATEGORIES},
    },
};

/// The CSV's annotations that the spec has fields for, or that were true only of the old file.
const ACCOUNTED_FOR: [&str; 11] = [
    "alm-examples",
    "capabilities",
    "categories",
    "containerImage",
    "description",
    "repository",
    "olm.skipRange",
    "createdAt",
    "operators.operatorframework.io/builder",
    "operators.operatorframework.io/project_layout",
    crate::object::olm::FOOTPRINT,
];

impl Draft {
    pub(super) fn listing(&mut self, csv: &Value, bundle: &Bundle) -> Result<()> {
        let spec = &csv["spec"];
        let mut known = |field: &str, words: &[&'static str]| {
            let given = csv.annotation(field).split(',').map(str::trim).filter(|word| !word.is_empty());
            let (known, unknown): (Vec<_>, Vec<_>) = given.partition(|word| words.contains(word));
            unknown.into_iter().for_each(|word| {
                self.note(
                    Need::Changed,
                    format!("OperatorHub does not know `{word}` among the {field}, so it is dropped."),
                    None,
                )
            });
            known
        };
        let (categories, capabilities) = (known("categories", &CATEGORIES), known("capabilities", &CAPABILITIES));
        let mut pairs = |field: &str, key: &str, fits: fn(&str) -> bool| {
            let (fit, unfit): (Vec<_>, Vec<_>) = spec[field].list().iter().partition(|entry| fits(entry[key].text()));
            unfit.into_iter().for_each(|entry| {
                self.note(Need::Changed, format!("The malformed entry {entry} of the CSV's {field} is dropped."), None)
            });
            object(fit.into_iter().map(|entry| (entry["name"].text(), entry[key].clone())))
        };
        let (maintainers, links) =
            (pairs("maintainers", "email", names::is_email), pairs("links", "url", names::is_url));
        let extension = spec["icon"][0]["mediatype"]
            .text()
            .strip_prefix("image/")
            .map(|kind| kind.trim_end_matches("+xml"))
            .filter(|kind| ["png", "jpeg", "gif", "svg"].contains(kind));
        let bytes = BASE64_STANDARD
            .decode(spec["icon"][0]["base64data"].text().split_whitespace().collect::<String>())
            .ok()
            .filter(|bytes| !bytes.is_empty());
        let icon = extension.zip(bytes).map(|(extension, bytes)| (format!("icon.{extension}"), bytes));
        if icon.is_none() && !spec["icon"][0]["base64data"].is_blank() {
            self.note(Need::Changed, "The CSV's icon cannot be read, so it is dropped.", None);
        }
        let versions =
            bundle.annotations.as_ref().map(|file| &file.object["annotations"]["com.redhat.openshift.versions"]);
        let listing = json!({
            "displayName": spec["displayName"], "about": spec["description"], "provider": spec["provider"]["name"],
            "icon": icon.as_ref().map(|(path, _)| path), "maintainers": maintainers, "links": links,
            "repository": Some(csv.annotation("repository")).filter(|url| names::is_url(url)),
            "keywords": spec["keywords"],
            "categories": categories, "capabilities": capabilities.first(), "openshiftVersions": versions,
        });
        icon.map(|(path, bytes)| self.files.add(path, bytes)).transpose()?;
        merge(
            &mut self.spec,
            &json!({"description": csv.annotation("description").trim(), "listing": listing.without_blanks()}),
        );
        Ok(())
    }

    pub(super) fn catalog(&mut self, csv: &Value, bundle: &Bundle) {
        let (spec, package) = (&csv["spec"], self.spec["name"].text().to_owned());
        let edge = |name: &str| {
            name.strip_prefix(&format!("{package}.v"))
                .filter(|version| semver::Version::parse(version).is_ok())
                .unwrap_or(name)
                .to_owned()
        };
        let mut channels: Vec<_> =
            bundle.annotation("channels").split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        channels.sort_by_key(|name| *name != bundle.annotation("channel.default"));
        if bundle.annotations.is_none() {
            self.decide(
                "The input has no metadata/annotations.yaml, so its channels and dependencies may be missing: import \
                 the folder that holds manifests/ and metadata/.",
            );
        }
        let mut required: Vec<_> = spec["customresourcedefinitions"]["required"]
            .list()
            .iter()
            .map(|crd| json!({"name": crd["name"], "version": crd["version"], "kind": crd["kind"]}))
            .collect();
        let mut dependencies = json!({});
        for dependency in &bundle.dependencies {
            let value = &dependency["value"];
            match dependency["type"].text() {
                "olm.package" => dependencies[value["packageName"].text()] = value["version"].clone(),
                "olm.package.required" => dependencies[value["packageName"].text()] = value["versionRange"].clone(),
                "olm.gvk" | "olm.gvk.required" => required.push(json!({
                    "name": format!("{}.{}", kinds::guess_plural(value.kind()), value["group"].text()),
                    "version": value["version"],
                    "kind": value["kind"],
                })),
                _ => self.decide(format!("The dependency or property {dependency} is not carried over.")),
            }
        }
        let skip_range = Some(csv.annotation("olm.skipRange")).filter(|given| range::is_valid(given));
        if skip_range.is_none() && !csv.annotation("olm.skipRange").is_empty() {
            self.note(Need::Changed, "OLM cannot read the CSV's olm.skipRange, so it is dropped.", None);
        }
        let mut images = json!({});
        for (number, image) in spec["relatedImages"].list().iter().enumerate() {
            let name = image["name"]
                .as_str()
                .filter(|name| !name.is_empty() && images[name].is_null())
                .map_or(format!("image-{number}"), str::to_owned);
            images[name] = image["image"].clone();
        }
        let text = |value: &Value| json!(value.as_str().map_or(value.to_string(), str::to_owned));
        let annotations = csv["metadata"]["annotations"]
            .entries()
            .filter(|(key, value)| !ACCOUNTED_FOR.contains(&key.as_str()) && !value.is_null());
        let olm = json!({
            "channels": channels,
            "replaces": spec["replaces"].as_str().filter(|name| !name.is_empty()).map(edge),
            "skips": spec["skips"].texts().map(edge).collect::<Vec<_>>(),
            "minKubeVersion": spec["minKubeVersion"],
            "skipRange": skip_range,
            "dependencies": dependencies,
            "requiredCrds": required,
            "relatedImages": images,
            "annotations": object(annotations.map(|(key, value)| (key, text(value)))),
            "labels": csv["metadata"]["labels"],
        });
        self.spec["olm"] = olm.without_blanks();
        if let Some(version) = spec["minKubeVersion"].as_str() {
            self.decide(format!(
                "The bundle needs Kubernetes {version}. To bind the chart too, move minKubeVersion to `listing`."
            ));
        }
        let name = crate::render::bundle::csv_name(&package, self.spec["version"].text());
        if name != csv.name() {
            self.changed(format!("The CSV is now named {name}."), csv);
        }
    }
}
